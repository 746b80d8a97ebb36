#include "converter/commands/slicing.h"

#include "common/base/error.h"
#include "converter/import/formats.h"
#include "converter/profile/wait_state.h"
#include "converter/transform/transforms.h"

typedef struct {
	bool has_other_outputs;
	bool goes_by_functions; /* with --focus or --ignore */
	bool uses_names;        /* for that, for the states of waits, or for the verdict */
} Request;

static bool is_given(const Option *option)
{
	return option->flag    ? *option->flag
	       : option->value ? *option->value != NULL
	                       : *option->values != NULL;
}

static bool is_one_of(const char *name, const char *const *names)
{
	return name && g_strv_contains(names, name);
}

static const Transform *transform_of(const Option *option)
{
	for (size_t i = 0; i < transform_count; i++)
		if (g_strcmp0(transforms[i]->option, option->name) == 0)
			return transforms[i];
	return NULL;
}

static bool selects_by_functions(const Option *option)
{
	return transform_of(option) == &focus_transform ||
	       transform_of(option) == &ignore_transform;
}

/* An option that nothing here knows can only be meant for the other outputs. */
static bool check_option(const Option *option, Request request, GError **error)
{
	const Transform *transform = transform_of(option);
	bool only_shows = transform == &no_inline_transform || transform == &wakers_transform;

	if (selects_by_functions(option) ||
	    is_one_of(option->name, (const char *[]){ "output", "format", "strict", NULL }) ||
	    (!transform && g_strcmp0(option->section, "Select") == 0))
		return true;
	if (transform && !only_shows)
		return fail(error, ERROR_USAGE,
		            "--%s changes stacks or threads, and a trace keeps them as they were "
		            "recorded; give it when you read the trace",
		            option->name);
	if (transform == &wakers_transform && request.goes_by_functions)
		return fail(error, ERROR_USAGE,
		            "a trace cannot be selected by its wakers' functions; give --wakers "
		            "when you read it");
	if (request.has_other_outputs ||
	    (request.uses_names &&
	     is_one_of(option->name, (const char *[]){ "debug-dir", "sysroot", "debuginfod",
	                                               "interpreter-frames", NULL })))
		return true;
	return fail(error, ERROR_USAGE,
	            "--%s has no effect on a trace, which keeps all as it was recorded; give it "
	            "when you read the trace",
	            option->name);
}

/* A pipe can be looked into only when it is read, and a folder stands for traces anyway. */
static bool check_input(const char *path, GError **error)
{
	if (g_str_equal(path, "-") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return true;
	g_autoptr(Input) input = input_new(path);
	const Importer *importer = input_open(input, error) ? importer_of(input, error) : NULL;

	return importer && importer_check_sliceable(importer, input, error);
}

bool slicing_check(const Invocation *call, const ProfileOptions *options, const Outputs *outputs,
                   GError **error)
{
	const Option *rows = &g_array_index(call->options, Option, 0);
	guint traces = outputs_count_traces(outputs);
	Request request = { .has_other_outputs = traces < outputs->planned->len };

	if (!traces)
		return true;
	for (guint i = 0; i < call->options->len; i++)
		request.goes_by_functions |= selects_by_functions(&rows[i]) && is_given(&rows[i]);
	request.uses_names = request.goes_by_functions || options->strict;
	for (char **label = options->filter.labels; label && *label; label++)
		request.uses_names |= g_str_has_prefix(*label, STATE_LABEL "=");
	for (guint i = 0; i < call->options->len; i++)
		if (is_given(&rows[i]) && !check_option(&rows[i], request, error))
			return false;
	for (char **path = call->operands; *path; path++)
		if (!check_input(*path, error))
			return false;
	return true;
}
