#include <unistd.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/near_names.h"
#include "converter/annotate/annotation.h"
#include "converter/commands/shared/pipeline.h"
#include "converter/profile/values.h"
#include "converter/profile/verdict.h"
#include "converter/transform/name_pattern.h"
#include "converter/transform/stack_edits.h"
#include "converter/transform/wait_frames.h"

enum { FUNCTIONS_ON_A_TERMINAL = 5 };

static bool refuse_pattern(const Profile *profile, const char *pattern, GError **error)
{
	g_autofree bool *used = stacks_used_functions(profile);
	g_auto(NearNames) near;

	near_names_init(&near, pattern);
	for (FunctionId id = 1; id <= profile->functions.count; id++)
		if (used[id])
			near_names_consider(
				&near, profile_string(profile, profile_function(profile, id).name));
	g_autofree char *list = near_names_list(&near, G_MAXUINT, "'");

	return fail(error, ERROR_ABSENT, "--function: no function with samples matches '%s'; %s",
	            pattern, list ?: "the profile has none");
}

static bool *find_functions(const Profile *profile, const char *pattern, GError **error)
{
	g_autofree bool *wanted = pattern ? name_pattern_find(profile, "--function", pattern, error)
	                                  : stacks_used_functions(profile);

	if (wanted && pattern && !memchr(wanted, true, profile->functions.count + 1) &&
	    !refuse_pattern(profile, pattern, error))
		return NULL;
	return g_steal_pointer(&wanted);
}

static bool show(Profile *profile, const AnnotationOptions *options, GError **error)
{
	if (!values_check_sums(profile, profile->default_metric, error))
		return false;
	wait_frames_cut(profile);
	g_autofree bool *wanted = find_functions(profile, options->pattern, error);

	return wanted && annotation_print(profile, wanted, options, stdout, error) &&
	       flush_standard_output(error);
}

static bool run_annotate(Invocation *call, GError **error)
{
	g_auto(ProfileOptions) options = { .symbols.wants_checksums = true };
	g_auto(Places) places = { 0 };
	g_autofree char *pattern = NULL;
	g_autofree char *limit = NULL;
	gboolean shows_code = FALSE;
	const Option rows[] = {
		{ NULL, 0, "function", "RE", "which to show (default: the one with the most SELF)",
		  .value = &pattern },
		{ NULL, 0, "asm", NULL, "list the instructions too", .flag = &shows_code },
		{ NULL, 'n', "limit", "FUNCTIONS", "0 for all (default: 5 on a terminal, else all)",
		  .value = &limit },
	};

	invocation_add(call, rows, G_N_ELEMENTS(rows));
	profile_options_add_selection(&options, call);
	profile_options_add(&options, call);
	if (!invocation_parse_inputs(call, G_MAXUINT, error) ||
	    !profile_options_check(&options, error) ||
	    (pattern && !name_pattern_check("--function", pattern, error)))
		return false;
	AnnotationOptions own = {
		.pattern = pattern,
		.limit = !pattern ? 1 : isatty(STDOUT_FILENO) * FUNCTIONS_ON_A_TERMINAL,
		.shows_code = shows_code,
		.hides_inlined = profile_options_have(&options, &no_inline_transform),
		.sources = &options.sources,
	};

	if (limit && !g_ascii_string_to_unsigned(limit, 10, 0, G_MAXUINT, &own.limit, NULL))
		return fail(error, ERROR_USAGE, "-n: '%s' is not a number of functions", limit);
	profile_options_keep_places(&options, &places);
	g_autoptr(Profile) profile = pipeline_load(call->operands, &options, error);

	if (!profile || !show(profile, &own, error))
		return false;
	call->status = verdict_announce(profile, options.strict);
	return true;
}

const Verb annotate_verb = {
	.name = "annotate",
	.summary = "Show a function's source and instructions, with the cost of each line",
	.synopsis = "INPUT... --function RE [--asm] [options]",
	.details =
		"SELF is spent at the line itself, and TOTAL also in what it calls. SHARE is its\n"
		"part of the function's TOTAL. Rows with an arrow are lines inlined there.\n"
		"\nExamples:\n"
		"  stacktap annotate app.stk --function parse\n"
		"  stacktap annotate app.stk --function 'Lexer::next' --asm --debug-dir build\n"
		"  stacktap annotate app.stk --function handle_request --source-dir ~/src/app\n",
	.run = run_annotate,
};
