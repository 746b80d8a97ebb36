#include "converter/wording/comparison_text.h"

#include <math.h>

#include "converter/wording/amounts.h"
#include "converter/wording/host_text.h"

char *comparison_side_name(const Difference *difference, const DifferenceSide *side)
{
	g_autofree char *old = g_path_get_basename(difference->before.name);
	g_autofree char *new = g_path_get_basename(difference->after.name);

	return g_strdup(side->is_label || g_str_equal(old, new) ? side->name
	                : side == &difference->before           ? old
	                                                        : new);
}

static char *describe_side(const Profile *profile, const Difference *difference, MetricId metric,
                           bool is_before)
{
	const Comparison *comparison = &difference->comparisons[metric];
	const DifferenceSide *side = is_before ? &difference->before : &difference->after;
	g_autofree char *name = comparison_side_name(difference, side);
	g_autofree char *amount = describe_total(
		profile, metric, is_before ? comparison->before_total : comparison->after_total);

	return g_strdup_printf(
		"%s: %s has %s%s%s%s%s", is_before ? "Before" : "After", name, amount,
		side->duration_ns ? " in " : "",
		side->duration_ns ? format_duration(side->duration_ns).text : "",
		difference->uses_hosts ? " on " : "",
		difference->uses_hosts ? format_counted(side->hosts, "host", "hosts").text : "");
}

static char *describe_rule(const Comparison *comparison, bool uses_hosts)
{
	static const char *const openings[] = {
		[RULE_AS_THEY_ARE] = "Compared as they are",
		[RULE_PER_RUN] = "Compared per run",
		[RULE_PER_SECOND] = "Compared per second",
		[RULE_PER_HOST] = "Compared per host",
		[RULE_SHARES] = "Only shares are compared",
		[RULE_STEADY] = "Compared so that most functions cost the same",
	};
	Scale scale = comparison->scale;
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s%s, %s.", openings[scale.rule],
	                uses_hosts && scale.rule == RULE_PER_SECOND ? " and host" : "",
	                scale.reason);
	if (fabs(scale.factor - 1) >= 0.0005)
		g_string_append_printf(text, " Before is scaled by %.4g.", scale.factor);
	if (comparison->is_weighed)
		g_string_append(text, " Each host is weighed to count the same on both sides.");
	if (scale.rule == RULE_SHARES)
		g_string_append(text, " Where one grows, the others shrink.");
	else
		g_string_append_printf(
			text, " In all: %s.",
			format_growth(comparison->before_compared, comparison->after_compared)
				.text);
	return g_string_free(text, FALSE);
}

static char *describe_outcome(const Comparison *comparison)
{
	const char *how = comparison->is_exact ? "; the figures are exact" : " beyond noise";
	guint causes = 0;

	for (guint i = 0; i < comparison->marked_count; i++)
		causes += g_array_index(comparison->changes, FunctionChange, i).is_cause;
	if (!comparison->marked_count)
		return g_strdup_printf(
			"No function changed%s.%s", how,
			comparison->is_coarse
				? " With so few samples only large changes show; record for longer."
				: "");
	if (comparison->is_uniform && comparison->before_total && comparison->after_total)
		return g_strdup("All of it changed alike, as it does when the machine or the "
		                "amount of work differs.");
	g_autofree char *others =
		g_strdup_printf(" With %s, so did %s.", causes == 1 ? "it" : "them",
	                        format_counted(comparison->marked_count - causes,
	                                       "caller or callee", "callers and callees")
	                                .text);
	if (!causes || causes == comparison->marked_count)
		*others = '\0';
	return g_strdup_printf(
		"%s changed%s.%s",
		format_counted(causes ?: comparison->marked_count, "function", "functions").text,
		how, others);
}

static void add_faults(GPtrArray *lines, const char *role, const DifferenceSide *side)
{
	for (char **fault = side->faults; fault && *fault; fault++)
		g_ptr_array_add(lines, g_strdup_printf(COMPARISON_FAULT "%s: %s.", role, *fault));
}

char **comparison_describe(const Profile *profile, const Difference *difference, MetricId metric)
{
	const Comparison *comparison = &difference->comparisons[metric];
	GPtrArray *lines = g_ptr_array_new();

	g_ptr_array_add(lines, describe_side(profile, difference, metric, true));
	g_ptr_array_add(lines, describe_side(profile, difference, metric, false));
	g_ptr_array_add(lines, describe_rule(comparison, difference->uses_hosts));
	if (difference->uses_hosts)
		g_ptr_array_add(lines, host_text_describe_use(difference));
	add_faults(lines, "Before", &difference->before);
	add_faults(lines, "After", &difference->after);
	g_ptr_array_add(lines, describe_outcome(comparison));
	if (comparison->load_ratio > 0)
		g_ptr_array_add(
			lines,
			g_strdup_printf(
				"The other code changed alike, by %s, which is taken for load.",
				format_growth(1, comparison->load_ratio).text));
	if (comparison->odd_hosts && comparison->odd_hosts->len)
		g_ptr_array_add(lines,
		                host_text_describe_odd(profile, difference, comparison->odd_hosts));
	if (comparison->has_doubt)
		g_ptr_array_add(lines,
		                g_strdup("What is called more or less may come from the load, not "
		                         "from speed: a slower program gets less done."));
	g_ptr_array_add(lines, NULL);
	return (char **)g_ptr_array_free(lines, FALSE);
}

char *comparison_verdict(const FunctionChange *row)
{
	const char *word = verdict_word(row->verdict);

	return row->is_cause || row->verdict == VERDICT_NOISE || row->verdict == VERDICT_MOVED
	               ? g_strdup(word)
	               : g_strdup_printf("(%s)", word);
}
