/* The top of the report: what was measured and when, or what is compared. */
#include "common/base/clock.h"
#include "common/base/units.h"
#include "converter/export/html/parts.h"
#include "converter/wording/comparison_text.h"

static void write_recording(ReportWriter *writer, const Profile *profile)
{
	if (profile->end_ns > profile->start_ns)
		report_put_text(writer, NULL, format_duration(profile_covered_ns(profile)).text);
	if (profile->period_ns)
		report_put_format(writer, NULL, "%.5g Hz",
		                  (double)NS_PER_SECOND / (double)profile->period_ns);
	if (profile->start_ns) {
		g_autoptr(GDateTime) start =
			g_date_time_new_from_unix_utc(profile->start_ns / NS_PER_SECOND);
		g_autofree char *date = g_date_time_format(start, "%F %T UTC");

		report_put_text(writer, NULL, date);
	}
}

static void write_gaps(ReportWriter *writer, const Profile *profile)
{
	const GArray *gaps = profile->quality.gaps;

	json_open_list(writer->json, "gaps");
	for (guint i = 0; i < gaps->len; i++) {
		const Gap *gap = &g_array_index(gaps, Gap, i);

		if (!gap->from_ns)
			continue;
		json_open_object(writer->json, NULL);
		json_put_double(writer->json, "from", report_seconds(profile, gap->from_ns));
		json_put_double(writer->json, "to",
		                report_seconds(profile, MAX(gap->to_ns, gap->from_ns)));
		report_put_text(writer, "text", gap->description);
		json_close_object(writer->json);
	}
	json_close_list(writer->json);
}

void report_write_summary(ReportWriter *writer, const ReportSource *source)
{
	const Profile *profile = source->profile;
	const Difference *difference = source->options->difference;

	if (difference) {
		g_autofree char *before = comparison_side_name(difference, &difference->before);
		g_autofree char *after = comparison_side_name(difference, &difference->after);

		report_put_format(writer, "title", "%s → %s", before, after);
	} else {
		report_put_text(writer, "title", profile_string(profile, profile->name));
	}
	json_open_list(writer->json, "summary");
	if (!difference)
		write_recording(writer, profile);
	json_close_list(writer->json);
	json_put_double(writer->json, "seconds", report_seconds(profile, profile->end_ns));
	json_put_int(writer->json, "startSecond", profile->start_ns / NS_PER_SECOND);
	json_put_double(writer->json, "startFraction",
	                (double)(profile->start_ns % NS_PER_SECOND) / NS_PER_SECOND);
	write_gaps(writer, profile);
}
