#include <string.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/store/lasting_store.h"
#include "converter/commands/record/agent_process.h"
#include "converter/commands/record/conversion.h"

/* The agent's options that are passed on. It is the agent that accepts or refuses them. */
static const Option agent_options[] = {
	{ "Target", 'p', "pid", "PID[,PID...]", .help = "these running processes" },
	{ "Target", 0, "name", "GLOB", .help = "every process with this name" },
	{ "Target", 0, "cgroup", "PATH", .help = "every process in this cgroup" },
	{ "Target", 0, "all", NULL, .help = "the whole host" },
	{ "What", 0, "no-children", NULL, .help = "only the named processes, no descendants" },
	{ "What", 'F', "frequency", "HZ", .help = "samples a second (default: 99)" },
	{ "What", 'd', "duration", "DURATION",
	  .help = "default: until Ctrl-C or the target's end" },
	{ "What", 0, "label", "KEY=VALUE", .help = "put a label on every sample (repeatable)" },
	{ "What", 0, "off-cpu", NULL, .help = "also record the time that threads wait" },
	{ "What", 0, "calls", "MODULE[:GLOB]",
	  .help = "count these functions' calls (repeatable)" },
	{ "What", 0, "budget", "PERCENT", .help = "of one CPU, for work beyond writing samples" },
	{ "What", 0, "no-symbols", NULL, .help = "leave ELF symbol names out of the trace" },
	{ "What", 0, "allow-unsafe-kernel", NULL,
	  .help = "run on a kernel that sampling can freeze" },
};

typedef struct {
	struct {
		gboolean flag;
		char **values;
	} given[G_N_ELEMENTS(agent_options)];
	char *trace;
} Recording;

static void recording_clear(Recording *recording)
{
	for (size_t i = 0; i < G_N_ELEMENTS(agent_options); i++)
		g_strfreev(recording->given[i].values);
	g_free(recording->trace);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, recording_clear)

static void add_options(Recording *recording, Invocation *call)
{
	for (size_t i = 0; i < G_N_ELEMENTS(agent_options); i++) {
		Option row = agent_options[i];

		if (row.argument)
			row.values = &recording->given[i].values;
		else
			row.flag = &recording->given[i].flag;
		invocation_add(call, &row, 1);
	}
	invocation_add(call,
	               &(Option){ NULL, 0, "trace", "FILE",
	                          "where to keep the trace (default: beside OUT)",
	                          .value = &recording->trace },
	               1);
}

static bool check_target(const Recording *recording, const Invocation *call, GError **error)
{
	guint command_words = call->after_dashes ? g_strv_length(call->after_dashes) : 0;
	bool has_target = command_words > 0;

	if (g_strv_length(call->operands) > command_words) {
		g_autofree char *reason = g_strdup_printf(
			"'%s' is not an option; put -p before a PID, or -- before a command",
			call->operands[0]);

		return invocation_refuse(call, reason, error);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(agent_options); i++)
		has_target |= g_str_equal(agent_options[i].section, "Target") &&
		              (recording->given[i].flag || recording->given[i].values);
	return has_target ||
	       invocation_refuse(call, "name a target, such as -p PID or -- COMMAND", error);
}

static char **agent_arguments(const Recording *recording, char **command)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	for (size_t i = 0; i < G_N_ELEMENTS(agent_options); i++) {
		const Option *option = &agent_options[i];
		g_autofree char *name = option->letter ? g_strdup_printf("-%c", option->letter)
		                                       : g_strconcat("--", option->name, NULL);

		if (recording->given[i].flag)
			g_strv_builder_add(words, name);
		for (char **value = recording->given[i].values; value && *value; value++)
			g_strv_builder_add_many(words, name, *value, NULL);
	}
	g_strv_builder_add_many(words, "-o", recording->trace, NULL);
	if (command && *command) {
		g_strv_builder_add(words, "--");
		g_strv_builder_addv(words, (const char **)command);
	}
	return g_strv_builder_end(words);
}

static bool exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

/* app.svg and app.pb.gz give app.stk or, if that is taken, app-2.stk and so on. */
static char *free_trace_name(const char *output)
{
	g_autofree char *stem = g_strdup(output);
	char *slash = strrchr(stem, '/');
	char *base = slash ? slash + 1 : stem;

	if (g_str_has_suffix(base, ".gz"))
		base[strlen(base) - strlen(".gz")] = '\0';
	char *dot = strrchr(base, '.');
	if (dot && dot != base)
		*dot = '\0';

	char *name = g_strconcat(stem, ".stk", NULL);
	for (unsigned number = 2; exists(name); number++) {
		g_free(name);
		name = g_strdup_printf("%s-%u.stk", stem, number);
	}
	return name;
}

static bool plan_trace(Recording *recording, const Outputs *outputs, GError **error)
{
	if (!recording->trace)
		recording->trace = free_trace_name(outputs_first_file(outputs) ?: "stacktap");
	if (g_str_equal(recording->trace, "-"))
		return fail(error, ERROR_USAGE,
		            "--trace needs a file; to stream a trace, run stacktap-agent -o -");
	if (exists(recording->trace))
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

	if (exists(spare)) {
		g_free(recording->trace);
		recording->trace = g_steal_pointer(&spare);
	}
}

static bool run_record(Invocation *call, GError **error)
{
	g_auto(Recording) recording = { 0 };
	g_auto(ProfileOptions) options = { 0 };
	g_auto(Outputs) outputs = { 0 };
	int verdict;
	pid_t agent;

	add_options(&recording, call);
	outputs_add_options(&outputs, call);
	profile_options_add(&options, call);
	if (!invocation_parse(call, error) || !check_target(&recording, call, error) ||
	    !profile_options_check(&options, error) || !outputs_plan(&outputs, NULL, error) ||
	    !plan_trace(&recording, &outputs, error) ||
	    !symbol_options_check(&options.symbols, error))
		return false;

	g_auto(GStrv) arguments = agent_arguments(&recording, call->after_dashes);
	if (!agent_process_run(arguments, outputs_use_standard_output(&outputs), &agent,
	                       &call->status, error))
		return false;
	follow_trace(&recording, agent);
	if (call->status != EXIT_DONE && !exists(recording.trace))
		return true; /* the agent has said why it could not start */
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
	.synopsis = "TARGET [options] -o OUT...\n"
		    "       stacktap record [options] -o OUT... -- COMMAND [ARG...]",
	.details = "It runs stacktap-agent, which needs root. Ctrl-C ends the recording, which is\n"
		   "then converted. With a command, the exit status is the command's.\n"
		   "\nExamples:\n"
		   "  sudo stacktap record -p 1234 -d 30s -o app.svg\n"
		   "  sudo stacktap record -F 999 -o build.svg -o build.pb.gz -- make -j8\n",
	.run = run_record,
};
