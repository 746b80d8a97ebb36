#include "converter/commands/info/info.h"

#include "converter/commands/shared/pipeline.h"
#include "converter/profile/values.h"
#include "converter/profile/verdict.h"

static int compare_threads(const void *left, const void *right)
{
	const ThreadUse *a = left, *b = right;

	return (a->value < b->value) - (a->value > b->value);
}

GArray *info_list_threads(const Profile *profile)
{
	g_autofree guint *places = g_new0(guint, profile->threads.count + 1); /* index + 1 */
	GArray *uses = g_array_new(FALSE, FALSE, sizeof(ThreadUse));

	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		ThreadId id = profile_sample(profile, sample).thread;

		if (!id)
			continue;
		if (!places[id]) {
			g_array_append_vals(uses, &(ThreadUse){ profile_thread(profile, id), 0 },
			                    1);
			places[id] = uses->len;
		}
		g_array_index(uses, ThreadUse, places[id] - 1).value +=
			profile_value(profile, sample, profile->default_metric);
	}
	g_array_sort(uses, compare_threads);
	return uses;
}

GArray *info_list_labels(const Profile *profile)
{
	g_autofree bool *visited = g_new0(bool, profile->label_sets.count + 1);
	GArray *labels = g_array_new(FALSE, FALSE, sizeof(Label));
	g_auto(Interner) seen;

	interner_init(&seen, sizeof(Label));
	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		LabelSetId id = profile_sample(profile, sample).labels;

		for (; id && !visited[id]; id = profile_label_set(profile, id).rest) {
			Label label = profile_label_set(profile, id).label;
			bool is_new;

			visited[id] = true;
			interner_add(&seen, &label, &is_new);
			if (is_new)
				g_array_append_val(labels, label);
		}
	}
	return labels;
}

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
