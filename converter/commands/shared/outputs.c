#include "converter/commands/shared/outputs.h"

#include "common/base/error.h"
#include "common/base/log.h"
#include "converter/commands/shared/progress.h"
#include "converter/export/formats.h"

typedef struct {
	OutputFile *file;
	const Exporter *exporter;
} Output;

static void clear_output(void *output)
{
	output_file_free(((Output *)output)->file);
}

void outputs_clear(Outputs *outputs)
{
	deputy_free(outputs->committer);
	g_strfreev(outputs->paths);
	g_free(outputs->format);
	g_clear_pointer(&outputs->planned, g_array_unref);
}

void outputs_add_options(Outputs *outputs, Invocation *call)
{
	const Option rows[] = {
		{ NULL, 'o', "output", "OUT", "a file, or - for standard output (repeatable)",
		  .values = &outputs->paths },
		{ NULL, 'f', "format", "FORMAT", "the format, where OUT's name does not tell it",
		  .value = &outputs->format },
	};

	invocation_add(call, rows, G_N_ELEMENTS(rows));
}

static const Output *output_at(const Outputs *outputs, guint index)
{
	return &g_array_index(outputs->planned, Output, index);
}

const char *outputs_first_file(const Outputs *outputs)
{
	for (guint i = 0; i < outputs->planned->len; i++)
		if (!output_at(outputs, i)->file->is_stream)
			return output_at(outputs, i)->file->name;
	return NULL;
}

bool outputs_include(const Outputs *outputs, const OutputFile *file)
{
	for (guint i = 0; i < outputs->planned->len; i++)
		if (output_file_is_same(output_at(outputs, i)->file, file))
			return true;
	return false;
}

bool outputs_use_standard_output(const Outputs *outputs)
{
	return outputs_include(outputs, &(OutputFile){ .is_standard_output = true });
}

guint outputs_count_traces(const Outputs *outputs)
{
	guint count = 0;

	for (guint i = 0; i < outputs->planned->len; i++)
		count += output_at(outputs, i)->exporter->is_trace;
	return count;
}

bool outputs_need_timeline(const Outputs *outputs)
{
	for (guint i = 0; i < outputs->planned->len; i++)
		if (output_at(outputs, i)->exporter->needs_timeline)
			return true;
	return false;
}

bool outputs_need_all_labels(const Outputs *outputs)
{
	for (guint i = 0; outputs->planned && i < outputs->planned->len; i++)
		if (output_at(outputs, i)->exporter->writes_all_labels)
			return true;
	return false;
}

bool outputs_check_difference(const Outputs *outputs, GError **error)
{
	for (guint i = 0; i < outputs->planned->len; i++) {
		const Output *output = output_at(outputs, i);

		if (!output->exporter->shows_difference)
			return fail(error, ERROR_USAGE,
			            "%s: %s cannot show a difference; write svg, html or pprof",
			            output->file->name, output->exporter->name);
	}
	return true;
}

/* In "-o app.svg -o - -f folded", the -f is meant for the output whose name tells nothing. */
static const Exporter *choose_exporter(const Outputs *outputs, const char *path, GError **error)
{
	const Exporter *chosen = exporter_choose(outputs->format, path, error);

	if (chosen && outputs->paths[1])
		return exporter_choose(NULL, path, NULL) ?: chosen;
	return chosen;
}

static bool plan_one(Outputs *outputs, const char *path, char *const *inputs, GError **error)
{
	g_autoptr(OutputFile) file = output_file_new(path, inputs, error);
	const Exporter *exporter = file ? choose_exporter(outputs, path, error) : NULL;

	if (!exporter)
		return false;
	file->spares_existing = outputs->spares_existing;
	if (exporter->is_trace && !outputs->may_be_traces)
		return fail(error, ERROR_USAGE,
		            "%s: only convert writes a trace with -o, and record keeps its own "
		            "with --trace; name another format, such as *.html",
		            file->name);
	file->is_private = exporter->is_trace;
	if (outputs_include(outputs, file))
		return fail(error, ERROR_USAGE, "%s is given twice as an output", file->name);
	if (exporter->is_binary && file->is_terminal)
		return fail(error, ERROR_USAGE,
		            "%s is binary, and %s is a terminal; redirect it or name a file",
		            exporter->name, file->name);
	g_array_append_vals(outputs->planned, &(Output){ g_steal_pointer(&file), exporter }, 1);
	return true;
}

bool outputs_plan(Outputs *outputs, char *const *inputs, GError **error)
{
	g_clear_pointer(&outputs->planned, g_array_unref);
	outputs->planned = g_array_new(FALSE, FALSE, sizeof(Output));
	g_array_set_clear_func(outputs->planned, clear_output);
	if (!outputs->paths)
		return fail(error, ERROR_USAGE, "name an output, such as -o profile.svg");
	for (char **path = outputs->paths; *path; path++)
		if (!plan_one(outputs, *path, inputs, error))
			return false;
	return true;
}

static bool commit_all(const Outputs *outputs, GError **error)
{
	for (guint i = 0; i < outputs->planned->len; i++)
		if (!output_file_commit(output_at(outputs, i)->file, error))
			return false;
	return true;
}

static bool commit_on_request(void *outputs, G_GNUC_UNUSED const char *request,
                              G_GNUC_UNUSED int *fd, GError **error)
{
	return commit_all(outputs, error);
}

static void discard_all(void *outputs)
{
	g_array_set_size(((Outputs *)outputs)->planned, 0);
}

bool outputs_open(Outputs *outputs, GError **error)
{
	for (guint i = 0; i < outputs->planned->len; i++)
		if (!output_file_open(output_at(outputs, i)->file, error))
			return false;
	outputs->committer =
		deputy_new((DeputyTask){ commit_on_request, discard_all, outputs }, error);
	return outputs->committer != NULL;
}

static bool write_one(const Output *output, const Profile *profile, const ExportOptions *options,
                      GError **error)
{
	OutputFile *file = output->file;
	g_auto(Progress) progress;

	progress_init(&progress);
	if (!file->is_stream)
		progress_show(&progress, "writing %s", file->name);
	return output_file_open(file, error) &&
	       output->exporter->write(profile, options, file->stream, error) &&
	       output_file_close(file, error);
}

static bool any_shows_source(const Outputs *outputs)
{
	for (guint i = 0; i < outputs->planned->len; i++)
		if (output_at(outputs, i)->exporter->shows_source)
			return true;
	return false;
}

bool outputs_write(Outputs *outputs, const Profile *profile, const ExportOptions *options,
                   GError **error)
{
	guint count = outputs->planned->len;

	if (options->sources && !any_shows_source(outputs))
		log_warning("--source changes only an HTML report, and no output is one");
	for (guint i = 0; i < count; i++)
		if (!output_at(outputs, i)->file->is_stream &&
		    !write_one(output_at(outputs, i), profile, options, error))
			return false;
	if (outputs->committer ? !deputy_ask(outputs->committer, "", NULL, error)
	                       : !commit_all(outputs, error))
		return false;
	/* Last, so that a reader such as head, which leaves early, costs no file. */
	for (guint i = 0; i < count; i++)
		if (output_at(outputs, i)->file->is_stream &&
		    !write_one(output_at(outputs, i), profile, options, error))
			return false;
	return true;
}
