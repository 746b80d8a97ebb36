#include <string.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "converter/commands/outputs.h"
#include "converter/commands/pipeline.h"
#include "converter/diff/merge.h"
#include "converter/diff/statistics.h"
#include "converter/diff/table.h"
#include "converter/profile/verdict.h"

enum { ROWS_ON_A_TERMINAL = 30 };

typedef struct {
	guint64 limit; /* 0 for none */
	Normalization normalization;
} DiffOptions;

static bool parse_diff_options(const char *limit, const char *normalize, DiffOptions *options,
                               GError **error)
{
	static const char *const normalizations[] = {
		[NORMALIZE_STEADY] = "steady",
		[NORMALIZE_TOTAL] = "total",
		[NORMALIZE_DURATION] = "duration",
		[NORMALIZE_NONE] = "none",
	};

	*options = (DiffOptions){ .limit = isatty(STDOUT_FILENO) ? ROWS_ON_A_TERMINAL : 0 };
	if (limit && !g_ascii_string_to_unsigned(limit, 10, 0, G_MAXUINT, &options->limit, NULL))
		return fail(error, ERROR_USAGE, "-n: '%s' is not a number of rows", limit);
	for (; options->normalization < G_N_ELEMENTS(normalizations); options->normalization++)
		if (!normalize || g_str_equal(normalize, normalizations[options->normalization]))
			return true;
	return fail(error, ERROR_USAGE,
	            "--normalize: '%s' is not one of steady, total, duration and none", normalize);
}

static bool check_inputs(const Invocation *call, GError **error)
{
	if (g_strv_length(call->operands) != 2)
		return invocation_refuse(call, "name two inputs, BEFORE and AFTER", error);
	if (g_str_equal(call->operands[0], "-") && g_str_equal(call->operands[1], "-"))
		return fail(error, ERROR_USAGE,
		            "standard input can be read only once; give - once");
	return true;
}

static bool plan_outputs(Outputs *outputs, char *const *inputs, GError **error)
{
	if (!outputs->paths && !outputs->format)
		return true;
	return outputs_plan(outputs, inputs, error) && outputs_check_difference(outputs, error);
}

/* Each side is judged alone, since the faults of either can pass for a change. */
static Profile *load(char *path, const ProfileOptions *options, int *status, GError **error)
{
	g_autoptr(GError) cause = NULL;
	Profile *profile = pipeline_load((char *[]){ path, NULL }, options, &cause);

	if (!profile) {
		if (!strstr(cause->message, path))
			g_prefix_error(&cause, "%s: ", path);
		g_propagate_error(error, g_steal_pointer(&cause));
		return NULL;
	}
	ExitStatus verdict = verdict_announce(profile, options->strict);
	*status = MAX(*status, (int)verdict);
	return profile;
}

static bool compare(Profile *before, Profile *after, Normalization normalization,
                    Difference *difference, GError **error)
{
	double period_ratio = before->period_ns && after->period_ns
	                              ? (double)before->period_ns / (double)after->period_ns
	                              : 1;

	g_autoptr(GArray) wander = g_array_new(FALSE, TRUE, sizeof(double));

	if (!diff_merge(before, after, difference, wander, error))
		return false;
	if (normalization == NORMALIZE_DURATION &&
	    (difference->before.duration_ns <= 0 || difference->after.duration_ns <= 0))
		return fail(error, ERROR_UNSUPPORTED,
		            "%s does not say how long it is; choose another --normalize",
		            difference->before.duration_ns > 0 ? difference->after.name
		                                               : difference->before.name);
	diff_measure(after, wander, normalization, period_ratio, difference);
	diff_add_widths(after, difference);
	return true;
}

static bool print_table(const Profile *profile, const Difference *difference, guint64 limit,
                        GError **error)
{
	guint count = difference->changes->len, shown = limit ? MIN(limit, count) : count;

	diff_print_table(profile, difference, shown);
	if (!flush_standard_output(error))
		return false;
	if (shown < count)
		log_line("%u of %u rows are shown; -n 0 shows all", shown, count);
	return true;
}

static bool run_diff(Invocation *call, GError **error)
{
	g_auto(ProfileOptions) options = { .needs_timeline = true };
	g_auto(Outputs) outputs = { 0 };
	g_autofree char *limit = NULL;
	g_autofree char *normalize = NULL;
	DiffOptions own;
	const Option rows[] = {
		{ NULL, 'n', "limit", "ROWS", "0 for all (default: 30 on a terminal, else all)",
		  .value = &limit },
		{ NULL, 0, "normalize", "BY", "steady (the default), total, duration or none",
		  .value = &normalize },
	};

	outputs_add_options(&outputs, call);
	invocation_add(call, rows, G_N_ELEMENTS(rows));
	profile_options_add_selection(&options, call);
	profile_options_add(&options, call);
	if (!invocation_parse(call, error) || !check_inputs(call, error) ||
	    !profile_options_check(&options, error) ||
	    !parse_diff_options(limit, normalize, &own, error) ||
	    !plan_outputs(&outputs, call->operands, error))
		return false;

	g_auto(Difference) difference = { .before.name = call->operands[0],
		                          .after.name = call->operands[1] };
	g_autoptr(Profile) before = load(call->operands[0], &options, &call->status, error);
	g_autoptr(Profile) after =
		before ? load(call->operands[1], &options, &call->status, error) : NULL;
	if (!after || !compare(before, after, own.normalization, &difference, error))
		return false;
	g_clear_pointer(&before, profile_free);

	ExportOptions export = profile_options_for_export(&options, after);
	export.difference = &difference;
	if (outputs.paths ? !outputs_write(&outputs, after, &export, error)
	                  : !print_table(after, &difference, own.limit, error))
		return false;
	diff_announce(after, &difference);
	return true;
}

const Command diff_command = {
	.name = "diff",
	.summary = "Show what got slower and faster between two profiles",
	.synopsis = "BEFORE AFTER [-o OUT...] [options]",
	.details =
		"Without -o it prints a table. BEFORE and AFTER are a function's own cost, and "
		"SELF\n"
		"its change, which is within noise up to NOISE. TOTAL is the change with callees;\n"
		"a verdict in brackets means that only this is beyond noise. BEFORE is scaled so "
		"that\n"
		"the functions that did not change cost the same in both.\n"
		"\nExamples:\n"
		"  stacktap diff old.stk new.stk\n"
		"  stacktap diff old.stk new.stk -o diff.svg -o diff.html -o diff.pb.gz\n"
		"  stacktap diff old.stk new.stk --normalize none    # both did the same work\n",
	.run = run_diff,
};
