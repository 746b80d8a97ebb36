#include "converter/export/speedscope/facts.h"

#include "converter/profile/speedscope_format.h"

void speedscope_put_track_facts(JsonWriter *json, const Sequence *sequence, const Track *track,
                                bool is_label, guint first, guint end)
{
	const Profile *profile = sequence->profile;
	Thread thread = track->thread;

	json_open_object(json, SPEEDSCOPE_OWN_KEY);
	json_put_int(json, "pid", thread.pid);
	json_put_int(json, "tid", thread.tid);
	json_put_text(json, "process", profile_string(profile, thread.process_name));
	json_put_text(json, "thread",
	              is_label ? track->name : profile_string(profile, thread.name));
	json_put_text(json, "host", profile_string(profile, thread.host));
	json_open_list(json, "time_deltas_ns");
	for (guint i = first; sequence->has_times && i < end; i++)
		json_put_int(json, NULL,
		             sequence_step(sequence, i)->time_ns -
		                     (i > first ? sequence_step(sequence, i - 1)->time_ns : 0));
	json_close_list(json);
	json_close_object(json);
}

void speedscope_put_facts(JsonWriter *json, const Sequence *sequence)
{
	const Profile *profile = sequence->profile;
	const Metric *metric = profile_metric(profile, sequence->metric);

	json_open_object(json, SPEEDSCOPE_OWN_KEY);
	json_put_text(json, "metric", profile_string(profile, metric->name));
	json_put_text(json, "unit", profile_string(profile, metric->unit));
	json_put_flag(json, "declared", metric->is_declared);
	json_put_int(json, "origin_ns", sequence->origin_ns);
	json_put_int(json, "start_ns", profile->start_ns);
	json_put_int(json, "end_ns", profile->end_ns);
	json_put_int(json, "period_ns", profile->period_ns);
	json_put_flag(json, "whole_run",
	              profile->extent == EXTENT_WHOLE_RUN && profile->whole_runs == 1);
	json_close_object(json);
}

void speedscope_put_function_facts(JsonWriter *json, const Profile *profile, FunctionId id)
{
	Function function = profile_function(profile, id);

	json_open_object(json, SPEEDSCOPE_OWN_KEY);
	json_put_text(json, "name", profile_string(profile, function.name));
	json_put_text(json, "module", profile_module_name(profile, function.module));
	json_put_int(json, "discriminator", function.discriminator);
	json_close_object(json);
}
