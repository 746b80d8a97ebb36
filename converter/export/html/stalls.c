/* The report's list of stalls. web/report/stalls.js shows it. */
#include "converter/export/html/parts.h"
#include "converter/export/shared/stall_text.h"

void report_write_stalls(ReportWriter *writer, const ReportSource *source,
                         const ReportThreads *threads, const ReportLabels *labels, uint32_t most)
{
	const Profile *profile = source->profile;
	guint count = profile->timeline ? profile->timeline->stalls->len : 0;

	json_put_double(writer->json, "stallCount",
	                count ? (double)(count + profile->timeline->dropped_stalls) : 0);
	json_open_list(writer->json, "stalls");
	for (guint i = 0; i < MIN(count, most); i++) {
		Stall stall = g_array_index(profile->timeline->stalls, Stall, i);
		Sample sample = profile_sample(profile, stall.sample);
		StallText text = stall_text_of(profile, source->tree->names, stall);

		json_open_object(writer->json, NULL);
		json_put_double(writer->json, "from", report_seconds(profile, stall.start_ns));
		json_put_double(writer->json, "to", report_seconds(profile, stall.end_ns));
		json_put_flag(writer->json, "isUnfinished", stall.is_unfinished);
		json_put_double(writer->json, "thread", threads->indexes[sample.thread]);
		json_put_double(writer->json, "labels", labels->set_ids[sample.labels]);
		report_put_text(writer, "state", wait_state_name(text.state));
		report_put_text(writer, "name", text.function);
		report_put_text(writer, "waker", text.waker);
		report_put_text(writer, "wakerName", text.waker_function);
		json_close_object(writer->json);
	}
	json_close_list(writer->json);
}
