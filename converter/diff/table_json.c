/* `diff --json`. Its keys are in docs/compare.md, and never change. */
#include "converter/diff/table.h"
#include "converter/streams/json_writer.h"
#include "converter/wording/names.h"

enum { DIGITS = 15, RATIO_DIGITS = 4 };

static void put_side(JsonWriter *json, const char *key, const DifferenceSide *side, int64_t total)
{
	json_open_object(json, key);
	json_put_text(json, "input", side->name);
	json_put_int(json, "total", total);
	if (side->duration_ns)
		json_put_int(json, "duration_ns", side->duration_ns);
	else
		json_put_null(json, "duration_ns");
	json_put_int(json, "hosts", side->hosts);
	json_put_flag(json, "whole_run", side->is_whole_run);
	json_put_flag(json, "saturated", side->is_saturated);
	json_open_list(json, "faults");
	for (char **fault = side->faults; *fault; fault++)
		json_put_text(json, NULL, *fault);
	json_close_list(json);
	json_close_object(json);
}

static void put_change(JsonWriter *json, const char *key, Change change)
{
	json_open_object(json, key);
	json_put_rounded(json, "before", change.before, DIGITS);
	json_put_rounded(json, "after", change.after, DIGITS);
	json_put_rounded(json, "noise", change.noise, DIGITS);
	json_close_object(json);
}

static void put_function(JsonWriter *json, const Profile *profile, const Names *names,
                         const FunctionChange *row)
{
	ModuleId module = profile_function(profile, row->function).module;

	json_open_object(json, NULL);
	json_put_text(json, "name", names->functions[row->function].distinct);
	json_put_text(json, "module", profile_module_name(profile, module));
	json_put_text(json, "verdict", verdict_word(row->verdict));
	json_put_flag(json, "cause", row->is_cause);
	put_change(json, "total", row->total);
	put_change(json, "self", row->self);
	json_close_object(json);
}

static void put_odd_host(JsonWriter *json, const Names *names, const OddHost *odd)
{
	json_open_object(json, NULL);
	json_put_text(json, "host", odd->name);
	json_put_text(json, "side", odd->is_before ? "before" : "after");
	if (odd->function)
		json_put_text(json, "function", names->functions[odd->function].distinct);
	else
		json_put_null(json, "function");
	json_put_rounded(json, "ratio", odd->ratio, RATIO_DIGITS);
	json_close_object(json);
}

static void put_hosts(JsonWriter *json, const Names *names, const Difference *difference)
{
	const GArray *odd = difference->comparisons[difference->shown].odd_hosts;

	if (!difference->uses_hosts) {
		json_put_null(json, "hosts");
		return;
	}
	json_open_object(json, "hosts");
	json_put_int(json, "paired", difference->paired_hosts);
	json_open_list(json, "left_out");
	for (char **host = difference->left_out_hosts; *host; host++)
		json_put_text(json, NULL, *host);
	json_close_list(json);
	json_open_list(json, "odd");
	for (guint i = 0; odd && i < odd->len; i++)
		put_odd_host(json, names, &g_array_index(odd, OddHost, i));
	json_close_list(json);
	json_close_object(json);
}

void diff_print_json(const Profile *profile, const Difference *difference, guint row_count)
{
	static const char *const rules[] = {
		[RULE_AS_THEY_ARE] = "none",    [RULE_PER_RUN] = "runs",
		[RULE_PER_SECOND] = "duration", [RULE_SHARES] = "total",
		[RULE_STEADY] = "steady",       [RULE_PER_HOST] = "hosts",
	};
	const Comparison *comparison = &difference->comparisons[difference->shown];
	const Metric *metric = profile_metric(profile, difference->shown);
	g_autoptr(Names) names = names_new(profile);
	g_autoptr(JsonWriter) json = json_writer_new_to_file(stdout, JSON_PRINTABLE, false);

	json_open_object(json, NULL);
	json_put_text(json, "metric", profile_string(profile, metric->name));
	json_put_text(json, "unit", profile_string(profile, metric->unit));
	put_side(json, "before", &difference->before, comparison->before_total);
	put_side(json, "after", &difference->after, comparison->after_total);
	json_put_text(json, "normalize", rules[comparison->scale.rule]);
	json_put_text(json, "reason", comparison->scale.reason);
	json_put_rounded(json, "scale", comparison->scale.factor, DIGITS);
	json_put_flag(json, "exact", comparison->is_exact);
	put_hosts(json, names, difference);
	json_put_int(json, "changed", comparison->marked_count);
	json_open_list(json, "functions");
	for (guint i = 0; i < row_count; i++)
		put_function(json, profile, names,
		             &g_array_index(comparison->changes, FunctionChange, i));
	json_close_list(json);
	json_close_object(json);
}
