#include <unistd.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/store/lasting_store.h"
#include "converter/commands/record/conversion.h"
#include "converter/commands/record/file_names.h"
#include "converter/commands/shared/agent_arguments.h"
#include "converter/commands/shared/agent_process.h"
#include "converter/export/formats.h"

#define USUAL_NAME "stacktap"

typedef struct {
	GivenOptions given;
	char *trace;
	int claim;                  /* on its name */
	const char *report_pattern; /* NULL if the user has named the outputs */
} Recording;

static void recording_clear(Recording *recording)
{
	given_options_clear(&recording->given);
	g_free(recording->trace);
	fd_clear(&recording->claim);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, recording_clear)

static void add_options(Recording *recording, Invocation *call)
{
	agent_arguments_add(&recording->given, call);
	invocation_add(call,
	               &(Option){ NULL, 0, "trace", "FILE",
	                          "where to keep the trace (default: beside OUT)",
	                          .value = &recording->trace },
	               1);
}

/* Again after the recording, which may have lasted long enough for the name to be taken. */
static void name_report(const Recording *recording, Outputs *outputs)
{
	if (!recording->report_pattern)
		return;
	g_strfreev(outputs->paths);
	outputs->paths = g_new0(char *, 2);
	outputs->paths[0] = name_report_after(recording->trace, recording->report_pattern);
	outputs->spares_existing = true;
}

static bool plan_outputs(Recording *recording, Outputs *outputs, GError **error)
{
	if (!outputs->paths) {
		const Exporter *exporter =
			exporter_choose(outputs->format ?: html_exporter.name, NULL, error);

		if (!exporter)
			return false;
		recording->report_pattern = exporter->patterns[0];
		if (!recording->trace)
			recording->trace = name_trace_after(USUAL_NAME, recording->report_pattern,
			                                    &recording->claim);
		name_report(recording, outputs);
	}
	return outputs_plan(outputs, NULL, error);
}

static bool plan_trace(Recording *recording, const Outputs *outputs, GError **error)
{
	if (!recording->trace)
		recording->trace = name_trace_after(outputs_first_file(outputs) ?: USUAL_NAME, NULL,
		                                    &recording->claim);
	if (g_str_equal(recording->trace, "-"))
		return fail(error, ERROR_USAGE,
		            "--trace needs a file; to stream a trace, run stacktap-agent -o -");
	if (name_is_taken(recording->trace))
		return fail(error, ERROR_FAILED,
		            "%s exists, and is never overwritten; remove it or choose another name",
		            recording->trace);

	g_autoptr(OutputFile) file = output_file_new(recording->trace, NULL, error);
	if (file && outputs_include(outputs, file))
		return fail(error, ERROR_USAGE,
		            "%s cannot be both the trace and an output; rename one of them",
		            recording->trace);
	return file != NULL;
}

/* The agent has moved on if another file took its trace's name. */
static void follow_trace(Recording *recording, pid_t agent)
{
	g_autofree char *spare = lasting_store_spare_path(recording->trace, agent);

	if (name_is_taken(spare)) {
		g_free(recording->trace);
		recording->trace = g_steal_pointer(&spare);
	}
}

static bool run_record(Invocation *call, GError **error)
{
	g_auto(Recording) recording = { .claim = -1 };
	g_auto(ProfileOptions) options = { 0 };
	g_auto(Outputs) outputs = { 0 };
	int verdict;
	pid_t agent;

	add_options(&recording, call);
	outputs_add_options(&outputs, call);
	profile_options_add(&options, call);
	if (!invocation_parse(call, error) ||
	    !agent_arguments_check(&recording.given, call, error) ||
	    !profile_options_check(&options, error) || !plan_outputs(&recording, &outputs, error) ||
	    !plan_trace(&recording, &outputs, error) ||
	    !symbol_options_check(&options.symbols, error))
		return false;

	g_auto(GStrv) arguments = agent_arguments_new(&recording.given, call, recording.trace);
	int output = outputs_use_standard_output(&outputs) ? STDERR_FILENO : STDOUT_FILENO;

	if (!agent_process_run(arguments, output, &agent, &call->status, error))
		return false;
	follow_trace(&recording, agent);
	if (call->status != EXIT_DONE && !name_is_taken(recording.trace))
		return true; /* the agent has said why it could not start */
	name_report(&recording, &outputs);
	if (!record_convert(recording.trace, &options, &outputs, &verdict, error)) {
		g_prefix_error(error, "the trace is kept in %s, but: ", recording.trace);
		return false;
	}
	g_autofree char *written = g_strjoinv(", ", outputs.paths);
	log_line("wrote %s; the trace is kept in %s", written, recording.trace);
	call->status = call->status ?: verdict;
	return true;
}

const Verb record_verb = {
	.name = "record",
	.summary = "Profile a process or a command, and convert the trace",
	.synopsis = "TARGET [options] [-o OUT...]\n"
		    "       stacktap record [options] [-o OUT...] -- COMMAND [ARG...]",
	.details =
		"It runs stacktap-agent, which needs root. Ctrl-C ends the recording, which is\n"
		"then converted. With a command, the exit status is the command's.\n"
		"\nWith no -o it writes a report, stacktap.html, beside the trace, stacktap.stk.\n"
		"The next are stacktap-2.html and stacktap-2.stk. -f chooses another format,\n"
		"and --trace another name for both.\n"
		"\nExamples:\n"
		"  sudo stacktap record -p 1234 -d 30s\n"
		"  sudo stacktap record -p 1234 --off-cpu -o app.svg\n"
		"  sudo stacktap record -F 999 -o build.svg -o build.pb.gz -- make -j8\n",
	.run = run_record,
};
