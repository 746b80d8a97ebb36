#include <string.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "converter/commands/shared/operands.h"
#include "converter/commands/shared/outputs.h"
#include "converter/commands/shared/pipeline.h"
#include "converter/diff/compare.h"
#include "converter/diff/table.h"
#include "converter/profile/verdict.h"
#include "converter/wording/comparison_text.h"

enum { ROWS_ON_A_TERMINAL = 30 };

typedef struct {
	guint64 limit; /* 0 for none */
	Normalization normalization;
	gboolean json;
} DiffOptions;

static bool parse_diff_options(const char *limit, const char *normalize, DiffOptions *options,
                               GError **error)
{
	static const char *const normalizations[] = {
		[NORMALIZE_AUTO] = "auto",   [NORMALIZE_STEADY] = "steady",
		[NORMALIZE_TOTAL] = "total", [NORMALIZE_DURATION] = "duration",
		[NORMALIZE_NONE] = "none",
	};

	options->limit = isatty(STDOUT_FILENO) && !options->json ? ROWS_ON_A_TERMINAL : 0;
	if (limit && !g_ascii_string_to_unsigned(limit, 10, 0, G_MAXUINT, &options->limit, NULL))
		return fail(error, ERROR_USAGE, "-n: '%s' is not a number of rows", limit);
	for (; options->normalization < G_N_ELEMENTS(normalizations); options->normalization++)
		if (!normalize || g_str_equal(normalize, normalizations[options->normalization]))
			return true;
	return fail(error, ERROR_USAGE,
	            "--normalize: '%s' is not one of auto, none, duration, total and steady",
	            normalize);
}

static bool plan_outputs(Outputs *outputs, char *const *inputs, const DiffOptions *options,
                         GError **error)
{
	if (!outputs->paths && !outputs->format)
		return true;
	if (!outputs_plan(outputs, inputs, error) || !outputs_check_difference(outputs, error))
		return false;
	return !options->json || !outputs_use_standard_output(outputs) ||
	       fail(error, ERROR_USAGE, "--json takes standard output; give -o a file");
}

/* Each side is judged alone, since the faults of either can pass for a change. */
static Profile *load(const Operand *side, const ProfileOptions *common, int *status, GError **error)
{
	ProfileOptions options = *common;
	g_autoptr(GError) cause = NULL;

	options.range = side->range;
	options.filter = side->filter;
	Profile *profile = pipeline_load(side->paths, &options, &cause);

	if (!profile) {
		if (side->filter.compared ? !g_str_has_prefix(cause->message, "--by")
		                          : !strstr(cause->message, side->name))
			g_prefix_error(&cause, "%s: ", side->name);
		g_propagate_error(error, g_steal_pointer(&cause));
		return NULL;
	}
	log_line("in %s:", side->name);
	ExitStatus verdict = verdict_announce(profile, options.strict);
	*status = MAX(*status, (int)verdict);
	return profile;
}

static bool print(const Profile *profile, const Difference *difference, const DiffOptions *options,
                  GError **error)
{
	guint count = difference->comparisons[difference->shown].changes->len;
	guint shown = options->limit ? MIN(options->limit, count) : count;

	(options->json ? diff_print_json : diff_print_table)(profile, difference, shown);
	if (!flush_standard_output(error))
		return false;
	if (shown < count)
		log_line("%s of %s rows %s shown; -n 0 shows all", format_count(shown).text,
		         format_count(count).text, shown == 1 ? "is" : "are");
	return true;
}

static void announce(const Profile *profile, const Difference *difference)
{
	g_auto(GStrv) lead = comparison_describe(profile, difference, difference->shown);

	for (char **sentence = lead; *sentence; sentence++)
		log_line("%s", *sentence);
}

static bool run_diff(Invocation *call, GError **error)
{
	g_auto(ProfileOptions) options = { .needs_timeline = true, .is_compared = true };
	g_auto(Outputs) outputs = { 0 };
	g_auto(Places) places = { 0 };
	g_autofree char *limit = NULL;
	g_autofree char *normalize = NULL;
	g_auto(Operands) sides = { 0 };
	DiffOptions own = { 0 };
	const Option rows[] = {
		{ NULL, 0, "at", "TIME", "compare the time before with the time after",
		  .value = &sides.at },
		{ NULL, 0, "by", "KEY=BEFORE,AFTER",
		  "compare two values of a label, such as version=1.4,1.5", .values = &sides.by },
		{ NULL, 'n', "limit", "ROWS", "0 for all (default: 30 on a terminal, else all)",
		  .value = &limit },
		{ NULL, 0, "normalize", "BY", "auto (the default), none, duration, total or steady",
		  .value = &normalize },
		{ NULL, 0, "json", NULL, "print JSON", .flag = &own.json },
	};

	outputs_add_options(&outputs, call);
	invocation_add(call, rows, G_N_ELEMENTS(rows));
	profile_options_add_selection(&options, call);
	profile_options_add(&options, call);
	if (!invocation_parse(call, error) || !operands_check(&sides, call, error) ||
	    !profile_options_check(&options, error) ||
	    !operands_choose(&sides, call->operands, &options, error) ||
	    !parse_diff_options(limit, normalize, &own, error) ||
	    !plan_outputs(&outputs, call->operands, &own, error))
		return false;
	options.needs_all_labels = outputs_need_all_labels(&outputs);
	profile_options_keep_places(&options, &places);

	g_auto(Difference) difference = {
		.before = { sides.before.name, .is_label = sides.by != NULL },
		.after = { sides.after.name, .is_label = sides.by != NULL }
	};
	g_autoptr(Profile) before = load(&sides.before, &options, &call->status, error);
	g_autoptr(Profile) after =
		before ? load(&sides.after, &options, &call->status, error) : NULL;
	if (!after || !diff_compare(before, after, own.normalization, &difference, error))
		return false;

	ExportOptions export = profile_options_for_export(&options, after);
	export.difference = &difference;
	if (outputs.paths && !outputs_write(&outputs, after, &export, error))
		return false;
	if (own.json || !outputs.paths)
		return print(after, &difference, &own, error);
	announce(after, &difference);
	return true;
}

const Verb diff_verb = {
	.name = "diff",
	.summary = "Show what got slower and faster between two profiles",
	.synopsis = "BEFORE AFTER [-o OUT...] [--json] [options]\n"
		    "       stacktap diff INPUT... --at TIME [-o OUT...] [--json] [options]\n"
		    "       stacktap diff INPUT... --by KEY=BEFORE,AFTER [-o OUT...] [--json] "
		    "[options]",
	.details =
		"Without -o it prints a table, with the causes first. BEFORE and AFTER are a\n"
		"function's cost with its callees, and TOTAL is its change; SELF is the change\n"
		"without them. A verdict in brackets follows from that of a caller or a callee.\n"
		"Whole runs of a command are compared as they are, and other recordings per "
		"second.\n"
		"Several hosts serve as repeats: a change is marked if they agree on it, and a\n"
		"host that is unlike the others is named.\n"
		"\nExamples:\n"
		"  stacktap diff old.stk new.stk\n"
		"  stacktap diff old.stk new.stk -o diff.svg -o diff.html -o diff.pb.gz\n"
		"  stacktap diff old.stk new.stk --normalize total    # the load differed\n"
		"  stacktap diff app.ring --at 14:05 --last 20m\n"
		"  stacktap diff traces/ --by version=1.4,1.5 --where unit=api.service\n",
	.run = run_diff,
};
