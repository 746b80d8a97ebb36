/* docs/commands.md lists the keys. A released key keeps its meaning. */
#include <stdio.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "converter/commands/info/info.h"
#include "converter/profile/verdict.h"
#include "converter/transform/time_range.h"

/* YAJL escapes ASCII controls. The others, which also steer a terminal, are escaped here. */
static void print_chunk(G_GNUC_UNUSED void *context, const char *text, size_t size)
{
	for (const char *at = text; at < text + size; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);

		if (c > '~' && c <= 0xffff && !g_unichar_isprint(c))
			printf("\\u%04x", c);
		else
			fwrite(at, 1, g_utf8_next_char(at) - at, stdout);
	}
}

/* NULL and "" are null. */
static void add_text(yajl_gen json, const char *text)
{
	if (!text || !*text) {
		yajl_gen_null(json);
		return;
	}
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	yajl_gen_string(json, (const unsigned char *)valid, strlen(valid));
}

static void put_text(yajl_gen json, const char *key, const char *text)
{
	add_text(json, key);
	add_text(json, text);
}

static void put_number(yajl_gen json, const char *key, int64_t number)
{
	add_text(json, key);
	yajl_gen_integer(json, number);
}

static void put_count(yajl_gen json, const char *key, uint64_t count)
{
	put_number(json, key, (int64_t)MIN(count, INT64_MAX));
}

static void put_time(yajl_gen json, const char *key, int64_t ns)
{
	g_autofree char *text = ns ? time_format_rfc3339(ns) : NULL;

	put_text(json, key, text);
}

static void open_list(yajl_gen json, const char *key)
{
	add_text(json, key);
	yajl_gen_array_open(json);
}

static void put_texts(yajl_gen json, const char *key, char **texts, guint count)
{
	open_list(json, key);
	for (guint i = 0; i < count; i++)
		add_text(json, texts[i]);
	yajl_gen_array_close(json);
}

static void put_metrics(yajl_gen json, const Profile *profile)
{
	put_text(json, "default_metric",
	         profile_string(profile, profile_metric(profile, profile->default_metric)->name));
	open_list(json, "metrics");
	for (MetricId id = 0; id < profile->metrics->len; id++) {
		yajl_gen_map_open(json);
		put_text(json, "name", profile_string(profile, profile_metric(profile, id)->name));
		put_text(json, "unit", profile_string(profile, profile_metric(profile, id)->unit));
		put_number(json, "total", profile_total(profile, id));
		yajl_gen_map_close(json);
	}
	yajl_gen_array_close(json);
}

static void put_labels(yajl_gen json, const Profile *profile)
{
	g_autoptr(GArray) labels = info_list_labels(profile);

	open_list(json, "labels");
	for (guint i = 0; i < labels->len; i++) {
		Label label = g_array_index(labels, Label, i);

		yajl_gen_map_open(json);
		put_text(json, "key", profile_string(profile, label.key));
		put_text(json, "value", profile_string(profile, label.value));
		yajl_gen_map_close(json);
	}
	yajl_gen_array_close(json);
}

static void put_threads(yajl_gen json, const Profile *profile)
{
	g_autoptr(GArray) uses = info_list_threads(profile);

	open_list(json, "threads");
	for (guint i = 0; i < uses->len; i++) {
		const ThreadUse *use = &g_array_index(uses, ThreadUse, i);

		yajl_gen_map_open(json);
		put_number(json, "pid", use->thread.pid);
		put_number(json, "tid", use->thread.tid);
		put_text(json, "process", profile_string(profile, use->thread.process_name));
		put_text(json, "name", profile_string(profile, use->thread.name));
		put_text(json, "host", profile_string(profile, use->thread.host));
		put_number(json, "value", use->value);
		yajl_gen_map_close(json);
	}
	yajl_gen_array_close(json);
}

static void put_gaps(yajl_gen json, const Profile *profile)
{
	const GArray *gaps = profile->quality.gaps;

	open_list(json, "gaps");
	for (guint i = 0; i < gaps->len; i++) {
		const Gap *gap = &g_array_index(gaps, Gap, i);

		yajl_gen_map_open(json);
		put_text(json, "kind", explain_gap(gap).key);
		put_time(json, "start", gap->from_ns);
		put_time(json, "end", gap->to_ns);
		put_text(json, "host", profile_string(profile, gap->host));
		put_count(json, "samples", gap->samples);
		put_text(json, "description", gap->description);
		put_text(json, "fix", explain_gap(gap).cure);
		yajl_gen_map_close(json);
	}
	yajl_gen_array_close(json);
}

static void put_truncations(yajl_gen json, const Assessment *assessment)
{
	const Profile *profile = assessment->profile;

	open_list(json, "truncated");
	for (guint i = 0; i < assessment->truncations->len; i++) {
		const Truncation *cut = &g_array_index(assessment->truncations, Truncation, i);
		Explanation why = explain_truncation(cut);

		yajl_gen_map_open(json);
		put_text(json, "reason", why.key);
		put_text(json, "module",
		         profile_string(profile, profile_module(profile, cut->module)->path));
		put_count(json, "samples", cut->samples);
		put_text(json, "description", why.cause);
		put_text(json, "fix", why.cure);
		yajl_gen_map_close(json);
	}
	yajl_gen_array_close(json);
}

static void put_unread_code(yajl_gen json, const GArray *unread)
{
	open_list(json, "unread");
	for (guint i = 0; i < unread->len; i++) {
		const UnreadCode *code = &g_array_index(unread, UnreadCode, i);

		yajl_gen_map_open(json);
		put_text(json, "runtime", code->runtime->name);
		put_count(json, "samples", code->samples);
		put_text(json, "description", code->runtime->what);
		put_text(json, "fix", code->runtime->cure);
		yajl_gen_map_close(json);
	}
	yajl_gen_array_close(json);
}

static void put_modules(yajl_gen json, const Assessment *assessment)
{
	const Profile *profile = assessment->profile;

	open_list(json, "modules");
	for (guint i = 0; i < assessment->modules->len; i++) {
		const ModuleUse *use = &g_array_index(assessment->modules, ModuleUse, i);
		const Module *module = profile_module(profile, use->id);

		yajl_gen_map_open(json);
		put_text(json, "path", profile_string(profile, module->path));
		put_text(json, module->build_id_is_hash ? "content_hash" : "build_id",
		         profile_string(profile, module->build_id));
		put_text(json, module->build_id_is_hash ? "build_id" : "content_hash", NULL);
		put_text(json, "kernel", profile_string(profile, module->kernel));
		put_count(json, "samples", use->samples);
		put_count(json, "self_samples", use->self_samples);
		put_count(json, "samples_without_source", use->samples_without_source);
		put_text(json, "names", use->names.key);
		put_text(json, "debug_file", profile_string(profile, module->debug_path));
		put_text(json, "problem", use->problem);
		put_text(json, "fix", use->lacks_debug_info ? use->names.cure : NULL);
		yajl_gen_map_close(json);
	}
	yajl_gen_array_close(json);
}

void info_print_json(const Assessment *assessment)
{
	const Profile *profile = assessment->profile;
	const Quality *quality = &profile->quality;
	g_auto(GStrv) faults = verdict_faults(assessment);
	yajl_gen json = yajl_gen_alloc(NULL);

	yajl_gen_config(json, yajl_gen_beautify, 1);
	yajl_gen_config(json, yajl_gen_indent_string, "  ");
	yajl_gen_config(json, yajl_gen_print_callback, print_chunk, NULL);
	yajl_gen_map_open(json);
	put_count(json, "samples", assessment->samples);
	put_count(json, "user_stacks", assessment->user_stacks);
	put_count(json, "whole", assessment->whole);
	put_count(json, "unwound_in_kernel", quality->unwound_in_kernel);
	put_count(json, "lost", quality->lost);
	put_count(json, "nameless", assessment->nameless);
	put_time(json, "start", profile->start_ns);
	put_time(json, "end", profile->end_ns);
	put_number(json, "period_ns", profile->period_ns);
	put_count(json, "input_bytes", quality->input_bytes);
	put_texts(json, "faults", faults, g_strv_length(faults));
	put_texts(json, "origin", (char **)quality->facts->pdata, quality->facts->len);
	put_texts(json, "notes", (char **)quality->notes->pdata, quality->notes->len);
	put_metrics(json, profile);
	put_labels(json, profile);
	put_threads(json, profile);
	put_gaps(json, profile);
	put_truncations(json, assessment);
	put_unread_code(json, assessment->unread);
	put_modules(json, assessment);
	yajl_gen_map_close(json);
	yajl_gen_free(json);
}
