#include "converter/export/firefox/meta.h"

#include "common/base/units.h"
#include "converter/profile/firefox_format.h"

static void put_lines(JsonWriter *json, const char *label, const GPtrArray *lines)
{
	for (guint i = 0; i < lines->len; i++) {
		json_open_object(json, NULL);
		json_put_text(json, "format", "string");
		json_put_text(json, "label", label);
		json_put_text(json, "value", lines->pdata[i]);
		json_close_object(json);
	}
}

/* For the viewer's "Profile Info" panel. */
static void put_information(const Sequence *sequence, JsonWriter *json)
{
	g_autofree char *metric = profile_metric_title(sequence->profile, sequence->metric);
	const Quality *quality = &sequence->profile->quality;
	g_autoptr(GPtrArray) facts = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(facts, g_strconcat("weights: ", metric, NULL));
	if (quality_user_stacks(quality))
		g_ptr_array_add(facts, g_strconcat("whole stacks: ",
		                                   format_share(quality->stack_ends[STACK_WHOLE],
		                                                quality_user_stacks(quality))
		                                           .text,
		                                   NULL));
	if (quality->lost)
		g_ptr_array_add(facts, g_strconcat("lost samples: ",
		                                   format_count(quality->lost).text, NULL));
	json_open_list(json, "extra");
	json_open_object(json, NULL);
	json_put_text(json, "label", "stacktap");
	json_open_list(json, "entries");
	put_lines(json, "Profile", facts);
	put_lines(json, "Input", quality->facts);
	put_lines(json, "Note", quality->notes);
	put_lines(json, "Note", sequence->caveats);
	json_close_list(json);
	json_close_object(json);
	json_close_list(json);
}

/* Left to itself the viewer ends at the last sample, and hides a loss that follows it. */
static void put_time_range(const Sequence *sequence, JsonWriter *json)
{
	const GArray *gaps = sequence->profile->quality.gaps;
	int64_t end_ns = 0;

	for (guint i = 0; sequence->has_times && i < gaps->len; i++)
		end_ns = MAX(end_ns, add_saturating(g_array_index(gaps, Gap, i).to_ns,
		                                    -sequence->origin_ns));
	if (end_ns <= 0)
		return;
	for (guint i = 0; i < sequence->steps->len; i++)
		end_ns = MAX(end_ns, sequence_step(sequence, i)->time_ns);
	json_put_int(json, "profilingStartTime", 0);
	json_put_scaled(json, "profilingEndTime", add_saturating(end_ns, sequence->interval_ns),
	                FIREFOX_MS_SCALE);
}

void firefox_meta_put(const Sequence *sequence, const FirefoxTables *tables,
                      const FirefoxMarkers *markers, JsonWriter *json)
{
	const Profile *profile = sequence->profile;
	const Metric *metric = profile_metric(profile, sequence->metric);

	json_open_object(json, "meta");
	json_put_int(json, "preprocessedProfileVersion", 60);
	json_put_int(json, "version", 24);
	json_put_int(json, "processType", 0);
	json_put_int(json, "stackwalk", 1);
	json_put_flag(json, "symbolicated", true);
	json_put_flag(json, "sourceCodeIsNotOnSearchfox", true);
	json_put_text(json, "importedFrom", "stacktap");
	json_put_text(json, "product",
	              profile->name ? profile_string(profile, profile->name) : "stacktap");
	json_put_scaled(json, "startTime", sequence->origin_ns, FIREFOX_MS_SCALE);
	json_put_scaled(json, "interval", sequence->interval_ns, FIREFOX_MS_SCALE);
	put_time_range(sequence, json);
	if (sequence->has_cpu) {
		json_open_object(json, "sampleUnits");
		json_put_text(json, "time", "ms");
		json_put_text(json, "eventDelay", "ms");
		json_put_text(json, "threadCPUDelta", "ns");
		json_close_object(json);
	}
	json_open_list(json, "initialSelectedThreads");
	json_put_int(json, NULL, sequence->tracks.heaviest);
	json_close_list(json);
	json_open_object(json, FIREFOX_OWN_META_KEY);
	json_put_text(json, "metric", profile_string(profile, metric->name));
	json_put_text(json, "unit", profile_string(profile, metric->unit));
	json_put_int(json, "periodNs", profile->period_ns);
	json_put_flag(json, "hasTimes", sequence->has_times);
	json_close_object(json);
	firefox_categories_put(&tables->categories, json);
	firefox_markers_put_schemas(markers, json);
	put_information(sequence, json);
	json_close_object(json);
}
