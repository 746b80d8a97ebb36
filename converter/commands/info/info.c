#include "converter/commands/info/print.h"
#include "converter/commands/shared/pipeline.h"
#include "converter/profile/values.h"
#include "converter/profile/verdict.h"

static bool run_info(Invocation *call, GError **error)
{
	g_auto(ProfileOptions) options = { 0 };
	gboolean json = FALSE;

	invocation_add(call, &(Option){ .name = "json", .help = "print JSON", .flag = &json }, 1);
	profile_options_add_selection(&options, call);
	profile_options_add(&options, call);
	if (!invocation_parse_inputs(call, G_MAXUINT, error) ||
	    !profile_options_check(&options, error))
		return false;

	g_autoptr(Profile) profile = pipeline_load(call->operands, &options, error);
	if (!profile || !values_check_sums(profile, profile->default_metric, error))
		return false;
	g_autoptr(Assessment) assessment = assessment_new(profile);
	if (json)
		info_print_json(assessment);
	else
		info_print_text(assessment);
	if (!flush_standard_output(error))
		return false;
	call->status = verdict_enforce(assessment, options.strict);
	return true;
}

const Verb info_verb = {
	.name = "info",
	.summary = "Say what a profile holds, how good it is, and what would make it better",
	.synopsis = "INPUT... [options]",
	.details = "A folder stands for the traces below it.\n"
		   "\nExamples:\n"
		   "  stacktap info app.stk\n"
		   "  stacktap info app.stk --debug-dir build --strict\n"
		   "  stacktap info --json app.stk | jq '.whole / .user_stacks'\n",
	.run = run_info,
};
