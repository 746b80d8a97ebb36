#include "converter/commands/convert.h"

#include "converter/commands/shared/pipeline.h"
#include "converter/commands/slicing.h"
#include "converter/profile/verdict.h"
#include "converter/slice/draft.h"

bool convert(char *const *inputs, const ProfileOptions *options, Outputs *outputs, int *status,
             GError **error)
{
	ProfileOptions loading = *options;
	g_autoptr(SliceDraft) draft = NULL;
	g_auto(Places) places = { 0 };

	if (outputs_count_traces(outputs) && !(loading.draft = draft = slice_draft_new(error)))
		return false;
	loading.needs_timeline = outputs_need_timeline(outputs);
	loading.needs_all_labels = outputs_need_all_labels(outputs);
	profile_options_keep_places(&loading, &places);
	g_autoptr(Profile) profile = pipeline_load(inputs, &loading, error);
	if (!profile)
		return false;
	ExportOptions export = profile_options_for_export(&loading, profile);
	if (!outputs_write(outputs, profile, &export, error))
		return false;
	*status = verdict_announce(profile, options->strict);
	return true;
}

static bool run_convert(Invocation *call, GError **error)
{
	g_auto(ProfileOptions) options = { 0 };
	g_auto(Outputs) outputs = { .may_be_traces = true };

	outputs_add_options(&outputs, call);
	profile_options_add_selection(&options, call);
	profile_options_add(&options, call);
	return invocation_parse_inputs(call, G_MAXUINT, error) &&
	       profile_options_check(&options, error) &&
	       outputs_plan(&outputs, call->operands, error) &&
	       slicing_check(call, &options, &outputs, error) &&
	       convert(call->operands, &options, &outputs, &call->status, error);
}

const Verb convert_verb = {
	.name = "convert",
	.summary = "Turn traces and profiles into reports, flame graphs, pprof and more",
	.synopsis = "INPUT... -o OUT... [options]",
	.details =
		"Several inputs merge, a folder is the traces below it, and - is standard input.\n"
		"OUT's name tells the format:\n"
		"html (*.html), svg (*.svg), pprof (*.pb.gz), callgrind (callgrind.out.*),\n"
		"folded (*.folded), firefox (*.json, *.json.gz), dot (*.dot),\n"
		"speedscope (*.speedscope.json) or stk (*.stk), which is a trace again, with\n"
		"only what is selected.\n"
		"\nExamples:\n"
		"  stacktap convert app.stk -o app.svg -o app.pb.gz\n"
		"  stacktap convert app.stk --last 30s --thread 'worker*' -o workers.svg\n"
		"  stacktap convert app.stk --debug-dir build -o callgrind.out.app\n"
		"  stacktap convert traces --where host=web1 --group-by label:unit -o web1.svg\n"
		"  stacktap convert traces --where host=web1 --last 5m -o ticket.stk\n"
		"  ssh host sudo stacktap-agent -p 1234 -d 30s -o - |\n"
		"      stacktap convert - -o app.svg\n",
	.run = run_convert,
};
