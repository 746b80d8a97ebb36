#include "agent/options.h"

#include <string.h>

#include "bpf/base/shared.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "common/trace/writer.h"

#define MIN_BUDGET_PERCENT 0.1

enum {
	DEFAULT_FREQUENCY = 99,
	MAX_FREQUENCY = 20000, /* far above this, a CPU would do nothing but take samples */
	MAX_LABELS = 32,
	MAX_LABEL_SIZE = TRACE_MAX_LABELS_SIZE / MAX_LABELS - 12,
};

static const char summary[] =
	"Samples the stacks of running processes into a trace, which stacktap converts.\n"
	"TARGET is one of -p, --name, --cgroup, --all and -- COMMAND. A process comes with its "
	"threads and\nall its descendants, present and future.";

static const char examples[] =
	"Examples:\n"
	"  sudo stacktap-agent -p 1234 -d 30s -o app.stk\n"
	"  sudo stacktap-agent -F 999 -o build.stk -- make -j8\n"
	"  ssh host sudo stacktap-agent -p 1234 -d 30s -o - | stacktap convert - -o app.svg\n";

/* The values as they were typed. */
typedef struct {
	char **pids;
	char **labels;
	char *frequency;
	char *duration;
	char *budget;
	gboolean all;
	gboolean help;
	gboolean version;
} Words;

static void words_clear(Words *words)
{
	g_strfreev(words->pids);
	g_strfreev(words->labels);
	g_free(words->frequency);
	g_free(words->duration);
	g_free(words->budget);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

static GOptionContext *describe_options(AgentOptions *options, Words *words)
{
	GOptionContext *context = g_option_context_new("TARGET [-- COMMAND [ARG...]]");
	const GOptionEntry entries[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &words->pids,
		  "Profile these processes, until they end", "PID[,PID...]" },
		{ "name", 0, 0, G_OPTION_ARG_FILENAME, &options->target.name,
		  "Profile the processes with this name, across restarts", "GLOB" },
		{ "cgroup", 0, 0, G_OPTION_ARG_FILENAME, &options->target.cgroup,
		  "Profile this cgroup and those below it, across restarts", "PATH" },
		{ "all", 0, 0, G_OPTION_ARG_NONE, &words->all, "Profile the whole host", NULL },
		{ "no-children", 0, 0, G_OPTION_ARG_NONE, &options->target.no_children,
		  "Only the processes that are named, not their descendants", NULL },
		{ "frequency", 'F', 0, G_OPTION_ARG_FILENAME, &words->frequency,
		  "Samples a second on each CPU (99)", "HZ" },
		{ "duration", 'd', 0, G_OPTION_ARG_FILENAME, &words->duration,
		  "Stop after this long, such as 30s", "DURATION" },
		{ "label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words->labels,
		  "Put this label on every sample; repeatable. host=NAME names the host in "
		  "reports, but not a collector's folder",
		  "KEY=VALUE" },
		{ "off-cpu", 0, 0, G_OPTION_ARG_NONE, &options->off_cpu,
		  "Also record the time that threads wait", NULL },
		{ "calls", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->calls,
		  "Count the calls of these functions exactly; repeatable", "MODULE[:GLOB]" },
		{ "no-symbols", 0, 0, G_OPTION_ARG_NONE, &options->no_symbols,
		  "Keep the names of the targets' functions out of the trace", NULL },
		{ "budget", 0, 0, G_OPTION_ARG_FILENAME, &words->budget,
		  "Of one CPU, for the agent's work beyond writing samples (10, or more for busy "
		  "targets)",
		  "PERCENT" },
		{ 0 },
	};
	const GOptionEntry last_entries[] = {
		{ "allow-unsafe-kernel", 0, 0, G_OPTION_ARG_NONE, &options->allow_unsafe_kernel,
		  "Run on a kernel version that is known to freeze", NULL },
		{ "version", 0, 0, G_OPTION_ARG_NONE, &words->version, "Show the version", NULL },
		{ "help", 'h', 0, G_OPTION_ARG_NONE, &words->help, "Show this text", NULL },
		{ 0 },
	};

	g_option_context_set_help_enabled(context, FALSE);
	g_option_context_set_summary(context, summary);
	g_option_context_set_description(context, examples);
	g_option_context_add_main_entries(context, entries, NULL);
	sink_options_add(&options->sinks, context);
	g_option_context_add_main_entries(context, last_entries, NULL);
	return context;
}

/* Spaces and line ends also part PIDs, as in the output of pidof and pgrep. */
static bool parse_pids(const char *list, GArray *pids, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(list, ", \t\r\n", 0);
	guint known = pids->len;

	for (char **word = words; *word; word++) {
		guint64 number;

		if (!**word)
			continue;
		if (!g_ascii_string_to_unsigned(*word, 10, 1, PID_LIMIT - 1, &number, NULL))
			return fail(error, ERROR_USAGE,
			            "-p: '%s' is no PID; to choose by name, use --name", *word);
		pid_t pid = (pid_t)number;
		g_array_append_val(pids, pid);
	}
	return pids->len > known ||
	       fail(error, ERROR_USAGE, "-p: no PID was given; is the process running?");
}

static bool parse_target(TargetOptions *target, const Words *words, GError **error)
{
	const bool given[] = {
		[TARGET_PIDS] = words->pids,
		[TARGET_COMMAND] = target->command && *target->command,
		[TARGET_NAME] = target->name,
		[TARGET_CGROUP] = target->cgroup,
		[TARGET_ALL] = words->all,
	};
	unsigned count = 0;

	for (size_t kind = 0; kind < G_N_ELEMENTS(given); kind++) {
		if (given[kind])
			target->kind = kind;
		count += given[kind];
	}
	if (count != 1)
		return fail(error, ERROR_USAGE,
		            "choose one target: -p PID, --name GLOB, --cgroup PATH, --all or -- "
		            "COMMAND");
	/* An unset shell variable must not turn into the whole host. */
	if ((target->name && !*target->name) || (target->cgroup && !*target->cgroup))
		return fail(error, ERROR_USAGE, "%s is empty; to profile everything, use --all",
		            target->name ? "--name" : "--cgroup");
	if (target->no_children && (target->cgroup || words->all))
		return fail(error, ERROR_USAGE,
		            "--no-children goes with -p, --name or a command, not with %s",
		            words->all ? "--all" : "--cgroup");
	for (char **list = words->pids; list && *list; list++)
		if (!parse_pids(*list, target->pids, error))
			return false;
	return true;
}

static bool parse_label(AgentOptions *options, const char *text, GError **error)
{
	const char *equals = strchr(text, '=');

	if (!equals || equals == text || !g_utf8_validate(text, -1, NULL))
		return fail(error, ERROR_USAGE, "--label: '%s' is not KEY=VALUE in UTF-8", text);
	if (options->labels->len == MAX_LABELS || strlen(text) > MAX_LABEL_SIZE)
		return fail(error, ERROR_USAGE, "--label: at most %d labels of %d bytes each",
		            MAX_LABELS, MAX_LABEL_SIZE);

	TraceLabel label = { g_string_chunk_insert_len(options->strings, text, equals - text),
		             g_string_chunk_insert(options->strings, equals + 1) };
	for (guint i = 0; i < options->labels->len; i++)
		if (g_str_equal(g_array_index(options->labels, TraceLabel, i).key, label.key))
			return fail(error, ERROR_USAGE, "--label: %s is given twice", label.key);
	g_array_append_val(options->labels, label);
	return true;
}

static bool parse_budget(const char *text, double *percent, GError **error)
{
	char *rest;

	*percent = g_ascii_strtod(text, &rest);
	return (*percent >= MIN_BUDGET_PERCENT && *percent <= 100 &&
	        g_str_equal(rest + (*rest == '%'), "")) ||
	       fail(error, ERROR_USAGE, "--budget: '%s' is not a percentage from %g to 100", text,
	            MIN_BUDGET_PERCENT);
}

static bool parse_words(AgentOptions *options, const Words *words, GError **error)
{
	guint64 frequency = DEFAULT_FREQUENCY;

	if (words->frequency &&
	    !g_ascii_string_to_unsigned(words->frequency, 10, 1, MAX_FREQUENCY, &frequency, NULL))
		return fail(error, ERROR_USAGE, "-F: '%s' is not a whole number from 1 to %d",
		            words->frequency, MAX_FREQUENCY);
	options->frequency = frequency;
	if (words->duration && !parse_duration("-d", words->duration, &options->duration_ns, error))
		return false;
	if (words->budget && !parse_budget(words->budget, &options->budget_percent, error))
		return false;
	for (char **request = options->calls; request && *request; request++)
		if (!**request || **request == ':')
			return fail(error, ERROR_USAGE,
			            "--calls: '%s' is not MODULE or MODULE:GLOB", *request);
	for (char **label = words->labels; label && *label; label++)
		if (!parse_label(options, *label, error))
			return false;
	return parse_target(&options->target, words, error) &&
	       sink_options_check(&options->sinks, error);
}

bool agent_options_parse(AgentOptions *options, int argc, char **argv, GError **error)
{
	g_auto(Words) words = { 0 };
	g_autoptr(GOptionContext) context = describe_options(options, &words);
	g_autoptr(GError) problem = NULL;
	int own_count = 1;

	options->target.pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	options->labels = g_array_new(FALSE, FALSE, sizeof(TraceLabel));
	options->strings = g_string_chunk_new(MAX_LABEL_SIZE);
	while (own_count < argc && !g_str_equal(argv[own_count], "--"))
		own_count++;
	if (own_count < argc)
		options->target.command = argv + own_count + 1;
	if (!g_option_context_parse(context, &own_count, &argv, &problem))
		return fail(error, ERROR_USAGE, "%s; see stacktap-agent --help", problem->message);
	if (words.help || words.version) {
		options->answer = words.help ? g_option_context_get_help(context, TRUE, NULL)
		                             : g_strdup("stacktap-agent " STACKTAP_VERSION "\n");
		return true;
	}
	if (own_count > 1)
		return fail(error, ERROR_USAGE,
		            "'%s' is not an option; put -p before a PID, and -- before a command",
		            argv[1]);
	return parse_words(options, &words, error);
}

void agent_options_clear(AgentOptions *options)
{
	sink_options_clear(&options->sinks);
	g_array_unref(options->target.pids);
	g_free(options->target.name);
	g_free(options->target.cgroup);
	g_array_unref(options->labels);
	g_string_chunk_free(options->strings);
	g_strfreev(options->calls);
	g_free(options->answer);
}
