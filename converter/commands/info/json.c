/* docs/commands.md lists the keys. A released key keeps its meaning. */
#include "converter/commands/info/members.h"
#include "converter/commands/info/print.h"
#include "converter/commands/info/uses.h"
#include "converter/profile/starvation.h"
#include "converter/profile/verdict.h"
#include "converter/streams/json_writer.h"
#include "converter/transform/time_range.h"

static void put_count(JsonWriter *json, const char *key, uint64_t count)
{
	json_put_int(json, key, (int64_t)MIN(count, INT64_MAX));
}

static void put_time(JsonWriter *json, const char *key, int64_t ns)
{
	g_autofree char *text = ns ? time_format_rfc3339(ns) : NULL;

	json_put_known_text(json, key, text);
}

static void put_texts(JsonWriter *json, const char *key, char **texts, guint count)
{
	json_open_list(json, key);
	for (guint i = 0; i < count; i++)
		json_put_known_text(json, NULL, texts[i]);
	json_close_list(json);
}

static void put_metrics(JsonWriter *json, const Profile *profile)
{
	json_put_known_text(
		json, "default_metric",
		profile_string(profile, profile_metric(profile, profile->default_metric)->name));
	json_open_list(json, "metrics");
	for (MetricId id = 0; id < profile->metrics->len; id++) {
		json_open_object(json, NULL);
		json_put_known_text(json, "name",
		                    profile_string(profile, profile_metric(profile, id)->name));
		json_put_known_text(json, "unit",
		                    profile_string(profile, profile_metric(profile, id)->unit));
		json_put_int(json, "total", profile_total(profile, id));
		json_close_object(json);
	}
	json_close_list(json);
}

static void put_labels(JsonWriter *json, const Profile *profile)
{
	g_autoptr(GArray) labels = info_list_labels(profile);

	json_open_list(json, "labels");
	for (guint i = 0; i < labels->len; i++) {
		Label label = g_array_index(labels, Label, i);

		json_open_object(json, NULL);
		json_put_known_text(json, "key", profile_string(profile, label.key));
		json_put_known_text(json, "value", profile_string(profile, label.value));
		json_close_object(json);
	}
	json_close_list(json);
}

static void put_threads(JsonWriter *json, const Profile *profile)
{
	g_autoptr(GArray) uses = info_list_threads(profile);

	json_open_list(json, "threads");
	for (guint i = 0; i < uses->len; i++) {
		const ThreadUse *use = &g_array_index(uses, ThreadUse, i);

		json_open_object(json, NULL);
		json_put_int(json, "pid", use->thread.pid);
		json_put_int(json, "tid", use->thread.tid);
		json_put_known_text(json, "process",
		                    profile_string(profile, use->thread.process_name));
		json_put_known_text(json, "name", profile_string(profile, use->thread.name));
		json_put_known_text(json, "host", profile_string(profile, use->thread.host));
		json_put_int(json, "value", use->value);
		json_close_object(json);
	}
	json_close_list(json);
}

static void put_members(JsonWriter *json, const char *key, GArray *taken)
{
	g_autoptr(GArray) members = taken;

	json_open_list(json, key);
	for (guint i = 0; i < members->len; i++) {
		const Member *member = &g_array_index(members, Member, i);

		json_open_object(json, NULL);
		if (member->hosts)
			json_put_known_text(json, "label", member->key);
		json_put_known_text(json, "name", member->name);
		put_time(json, "start", member->presence.from_ns);
		put_time(json, "end", member->presence.to_ns);
		json_put_int(json, "value", member->value);
		if (member->hosts)
			put_texts(json, "hosts", (char **)member->hosts->pdata, member->hosts->len);
		json_close_object(json);
	}
	json_close_list(json);
}

static void put_resident(JsonWriter *json, const Profile *profile)
{
	json_open_list(json, "resident");
	for (guint i = 0; i < profile->resident.processes->len; i++) {
		const ResidentProcess *process = resident_process(&profile->resident, i);

		json_open_object(json, NULL);
		json_put_int(json, "pid", process->key.pid);
		json_put_known_text(json, "process", profile_string(profile, process->key.name));
		json_put_known_text(json, "host", profile_string(profile, process->key.host));
		json_put_int(json, "first_bytes", process->first_bytes);
		json_put_int(json, "peak_bytes", process->peak_bytes);
		json_put_int(json, "last_bytes", process->last_bytes);
		json_close_object(json);
	}
	json_close_list(json);
}

static void put_starvation(JsonWriter *json, const Profile *profile)
{
	g_autoptr(GArray) list = starvation_list(profile);

	json_open_list(json, "starved");
	for (guint i = 0; i < list->len; i++) {
		const Starvation *row = &g_array_index(list, Starvation, i);

		json_open_object(json, NULL);
		json_put_int(json, "pid", row->process.pid);
		json_put_known_text(json, "process",
		                    profile_string(profile, row->process.process_name));
		json_put_known_text(json, "host", profile_string(profile, row->process.host));
		json_put_int(json, "wanted_ns", row->wanted_ns);
		json_put_int(json, "throttled_ns", row->throttled_ns);
		json_put_int(json, "runnable_ns", row->runnable_ns);
		json_put_int(json, "unexplained_ns", row->unexplained_ns);
		json_put_known_text(json, "fix", starvation_cure(row));
		json_close_object(json);
	}
	json_close_list(json);
}

static void put_gaps(JsonWriter *json, const Profile *profile)
{
	const GArray *gaps = profile->quality.gaps;

	json_open_list(json, "gaps");
	for (guint i = 0; i < gaps->len; i++) {
		const Gap *gap = &g_array_index(gaps, Gap, i);

		json_open_object(json, NULL);
		json_put_known_text(json, "kind", explain_gap(gap).key);
		put_time(json, "start", gap->from_ns);
		put_time(json, "end", gap->to_ns);
		json_put_known_text(json, "host", profile_string(profile, gap->host));
		put_count(json, "samples", gap->samples);
		json_put_known_text(json, "description", gap->description);
		json_put_known_text(json, "fix", explain_gap(gap).cure);
		json_close_object(json);
	}
	json_close_list(json);
}

static void put_truncations(JsonWriter *json, const Assessment *assessment)
{
	const Profile *profile = assessment->profile;

	json_open_list(json, "truncated");
	for (guint i = 0; i < assessment->truncations->len; i++) {
		const Truncation *cut = &g_array_index(assessment->truncations, Truncation, i);
		Explanation why = explain_truncation(cut);

		json_open_object(json, NULL);
		json_put_known_text(json, "reason", why.key);
		json_put_known_text(
			json, "module",
			profile_string(profile, profile_module(profile, cut->module)->path));
		put_count(json, "samples", cut->samples);
		json_put_known_text(json, "description", why.cause);
		json_put_known_text(json, "fix", why.cure);
		json_close_object(json);
	}
	json_close_list(json);
}

static void put_unread_code(JsonWriter *json, const GArray *unread)
{
	json_open_list(json, "unread");
	for (guint i = 0; i < unread->len; i++) {
		const UnreadCode *code = &g_array_index(unread, UnreadCode, i);

		json_open_object(json, NULL);
		json_put_known_text(json, "runtime", code->runtime->name);
		put_count(json, "samples", code->samples);
		json_put_known_text(json, "description", code->runtime->what);
		json_put_known_text(json, "fix", code->runtime->cure);
		json_close_object(json);
	}
	json_close_list(json);
}

static void put_modules(JsonWriter *json, const Assessment *assessment)
{
	const Profile *profile = assessment->profile;

	json_open_list(json, "modules");
	for (guint i = 0; i < assessment->modules->len; i++) {
		const ModuleUse *use = &g_array_index(assessment->modules, ModuleUse, i);
		const Module *module = profile_module(profile, use->id);

		json_open_object(json, NULL);
		json_put_known_text(json, "path", profile_string(profile, module->path));
		json_put_known_text(json, module->build_id_is_hash ? "content_hash" : "build_id",
		                    profile_string(profile, module->build_id));
		json_put_known_text(json, module->build_id_is_hash ? "build_id" : "content_hash",
		                    NULL);
		json_put_known_text(json, "kernel", profile_string(profile, module->kernel));
		put_count(json, "samples", use->samples);
		put_count(json, "self_samples", use->self_samples);
		put_count(json, "samples_without_source", use->samples_without_source);
		json_put_known_text(json, "names", use->names.key);
		json_put_known_text(json, "debug_file",
		                    profile_string(profile, module->debug_path));
		json_put_known_text(json, "problem", use->problem);
		json_put_known_text(json, "fix", use->lacks_debug_info ? use->names.cure : NULL);
		json_close_object(json);
	}
	json_close_list(json);
}

void info_print_json(const Assessment *assessment)
{
	const Profile *profile = assessment->profile;
	const Quality *quality = &profile->quality;
	g_auto(GStrv) faults = verdict_faults(assessment);
	g_autoptr(JsonWriter) json = json_writer_new_to_file(stdout, JSON_INDENTED, false);

	json_open_object(json, NULL);
	put_count(json, "samples", assessment->samples);
	put_count(json, "user_stacks", assessment->user_stacks);
	put_count(json, "whole", assessment->whole);
	put_count(json, "unwound_in_kernel", quality->unwound_in_kernel);
	put_count(json, "lost", quality->lost);
	put_count(json, "nameless", assessment->nameless);
	put_time(json, "start", profile->start_ns);
	put_time(json, "end", profile->end_ns);
	json_put_int(json, "period_ns", profile->period_ns);
	put_count(json, "input_bytes", quality->input_bytes);
	put_texts(json, "faults", faults, g_strv_length(faults));
	put_texts(json, "origin", (char **)quality->facts->pdata, quality->facts->len);
	put_texts(json, "notes", (char **)quality->notes->pdata, quality->notes->len);
	put_metrics(json, profile);
	put_labels(json, profile);
	put_members(json, "hosts", info_list_hosts(profile));
	put_members(json, "services", info_list_services(profile));
	put_threads(json, profile);
	put_resident(json, profile);
	put_starvation(json, profile);
	put_gaps(json, profile);
	put_truncations(json, assessment);
	put_unread_code(json, assessment->unread);
	put_modules(json, assessment);
	json_close_object(json);
}
