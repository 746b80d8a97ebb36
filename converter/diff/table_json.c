/* `diff --json`. Its keys are in docs/compare.md, and never change. */
#include "converter/diff/table.h"
#include "converter/streams/json_writer.h"
#include "converter/wording/names.h"

static void put_number(JsonWriter *json, const char *key, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	json_put_key(json, key);
	json_put(json, g_ascii_formatd(text, sizeof text, "%.15g", value));
}

static void put_flag(JsonWriter *json, const char *key, bool value)
{
	json_put_key(json, key);
	json_put(json, value ? "true" : "false");
}

static void put_side(JsonWriter *json, const char *key, const DifferenceSide *side, int64_t total)
{
	json_put_key(json, key);
	json_put(json, "{");
	json_put_text_member(json, "input", side->name);
	json_put_int_member(json, "total", total);
	json_put_key(json, "duration_ns");
	if (side->duration_ns)
		json_put_int(json, side->duration_ns);
	else
		json_put(json, "null");
	put_flag(json, "whole_run", side->is_whole_run);
	put_flag(json, "saturated", side->is_saturated);
	json_put(json, "\"faults\":[");
	for (char **fault = side->faults; *fault; fault++)
		json_put_text(json, *fault);
	json_put(json, "]}");
}

static void put_change(JsonWriter *json, const char *key, Change change)
{
	json_put_key(json, key);
	json_put(json, "{");
	put_number(json, "before", change.before);
	put_number(json, "after", change.after);
	put_number(json, "noise", change.noise);
	json_put(json, "}");
}

static void put_function(JsonWriter *json, const Profile *profile, const Names *names,
                         const FunctionChange *row)
{
	ModuleId module = profile_function(profile, row->function).module;

	json_put(json, "{");
	json_put_text_member(json, "name", names->functions[row->function].distinct);
	json_put_text_member(json, "module", profile_module_name(profile, module));
	json_put_text_member(json, "verdict", verdict_word(row->verdict));
	put_flag(json, "cause", row->is_cause);
	put_change(json, "total", row->total);
	put_change(json, "self", row->self);
	json_put(json, "}");
}

void diff_print_json(const Profile *profile, const Difference *difference, guint row_count)
{
	static const char *const rules[] = {
		[RULE_AS_THEY_ARE] = "none",    [RULE_PER_RUN] = "runs",
		[RULE_PER_SECOND] = "duration", [RULE_SHARES] = "total",
		[RULE_STEADY] = "steady",
	};
	const Comparison *comparison = &difference->comparisons[difference->shown];
	const Metric *metric = profile_metric(profile, difference->shown);
	g_autoptr(Names) names = names_new(profile);
	g_auto(JsonWriter) json;

	json_writer_init(&json, stdout, FALSE);
	json_put(&json, "{");
	json_put_text_member(&json, "metric", profile_string(profile, metric->name));
	json_put_text_member(&json, "unit", profile_string(profile, metric->unit));
	put_side(&json, "before", &difference->before, comparison->before_total);
	put_side(&json, "after", &difference->after, comparison->after_total);
	json_put_text_member(&json, "normalize", rules[comparison->scale.rule]);
	json_put_text_member(&json, "reason", comparison->scale.reason);
	put_number(&json, "scale", comparison->scale.factor);
	put_flag(&json, "exact", comparison->is_exact);
	json_put_int_member(&json, "changed", comparison->marked_count);
	json_put(&json, "\"functions\":[");
	for (guint i = 0; i < row_count; i++)
		put_function(&json, profile, names,
		             &g_array_index(comparison->changes, FunctionChange, i));
	json_put(&json, "]}");
}
