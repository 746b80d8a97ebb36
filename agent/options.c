#include "agent/options.h"

#include <string.h>

#include "bpf/base/shared.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "common/trace/writer.h"

#define MIN_BUDGET_PERCENT 0.1

enum {
	DEFAULT_FREQUENCY = 99,
	/* A moment is soon over, and should be so sooner still. */
	MOMENT_FREQUENCY = 499,
	MOMENT_BUDGET_PERCENT = 100,
	MAX_FREQUENCY = 20000, /* far above this, a CPU would do nothing but take samples */
	MAX_LABELS = 32,
	MAX_LABEL_SIZE = TRACE_MAX_LABELS_SIZE / MAX_LABELS - 12,
};

static const char summary[] =
	"Samples the stacks of running processes into a trace, which stacktap converts.\n"
	"TARGET is one of -p, --name, --cgroup, --all and -- COMMAND. A process comes with its "
	"threads and\nall its descendants, present and future.\n"
	"CONDITION is cpu=PERCENT, rss=SIZE, stall=DURATION or crash.";

static const char examples[] =
	"Examples:\n"
	"  sudo stacktap-agent -p 1234 -d 30s -o app.stk\n"
	"  sudo stacktap-agent -F 999 -o build.stk -- make -j8\n"
	"  sudo stacktap-agent --name app -o app.ring --ring 64M --snapshots kept --trigger crash\n"
	"  ssh host sudo stacktap-agent -p 1234 -d 30s -o - | stacktap convert - -o app.svg\n";

static GOptionContext *describe_options(GivenOptions *given)
{
	GOptionContext *context = g_option_context_new("TARGET [-- COMMAND [ARG...]]");

	g_option_context_set_help_enabled(context, FALSE);
	g_option_context_set_summary(context, summary);
	g_option_context_set_description(context, examples);
	for (AgentOptionId id = NO_OPTION + 1; id < AGENT_OPTION_END; id++) {
		const AgentOption *option = &AGENT_OPTIONS[id];
		const GOptionEntry entries[2] = { {
			.long_name = option->name,
			.short_name = option->letter,
			.arg = option->argument ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
			.arg_data =
				option->argument ? (void *)&given->values[id] : &given->flags[id],
			.description = option->help,
			.arg_description = option->argument,
		} };

		g_option_context_add_main_entries(context, entries, NULL);
	}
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

static bool parse_target(TargetOptions *target, const GivenOptions *given, GError **error)
{
	target->name = given_options_value(given, OPTION_NAME);
	target->cgroup = given_options_value(given, OPTION_CGROUP);
	target->no_children = given->flags[OPTION_NO_CHILDREN];
	target->is_for_a_moment = given->flags[OPTION_MOMENT];
	const bool is_chosen[] = {
		[TARGET_PIDS] = given->values[OPTION_PID],
		[TARGET_COMMAND] = target->command && *target->command,
		[TARGET_NAME] = target->name,
		[TARGET_CGROUP] = target->cgroup,
		[TARGET_ALL] = given->flags[OPTION_ALL],
	};
	unsigned count = 0;

	for (size_t kind = 0; kind < G_N_ELEMENTS(is_chosen); kind++) {
		if (is_chosen[kind])
			target->kind = kind;
		count += is_chosen[kind];
	}
	if (count != 1)
		return fail(error, ERROR_USAGE,
		            "choose one target: -p PID, --name GLOB, --cgroup PATH, --all or -- "
		            "COMMAND");
	if (target->is_for_a_moment && is_chosen[TARGET_COMMAND])
		return fail(error, ERROR_USAGE,
		            "--moment is for a process that runs already; use -p");
	/* An unset shell variable must not turn into the whole host. */
	if ((target->name && !*target->name) || (target->cgroup && !*target->cgroup))
		return fail(error, ERROR_USAGE, "%s is empty; to profile everything, use --all",
		            target->name ? "--name" : "--cgroup");
	if (target->no_children && (target->cgroup || is_chosen[TARGET_ALL]))
		return fail(error, ERROR_USAGE,
		            "--no-children goes with -p, --name or a command, not with %s",
		            target->cgroup ? "--cgroup" : "--all");
	for (char **list = given->values[OPTION_PID]; list && *list; list++)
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

static bool parse_values(AgentOptions *options, GError **error)
{
	const GivenOptions *given = &options->given;
	const char *rate = given_options_value(given, OPTION_FREQUENCY);
	const char *duration = given_options_value(given, OPTION_DURATION);
	const char *budget = given_options_value(given, OPTION_BUDGET);
	guint64 frequency = given->flags[OPTION_MOMENT] ? MOMENT_FREQUENCY : DEFAULT_FREQUENCY;

	if (rate && !g_ascii_string_to_unsigned(rate, 10, 1, MAX_FREQUENCY, &frequency, NULL))
		return fail(error, ERROR_USAGE, "-F: '%s' is not a whole number from 1 to %d", rate,
		            MAX_FREQUENCY);
	options->frequency = frequency;
	if (duration && !parse_duration("-d", duration, &options->duration_ns, error))
		return false;
	options->budget_percent = given->flags[OPTION_MOMENT] ? MOMENT_BUDGET_PERCENT : 0;
	if (budget && !parse_budget(budget, &options->budget_percent, error))
		return false;
	for (char **label = given->values[OPTION_LABEL]; label && *label; label++)
		if (!parse_label(options, *label, error))
			return false;
	return parse_target(&options->target, given, error) &&
	       snapshot_options_init(&options->snapshots, given, error) &&
	       sink_options_init(&options->sinks, given, error);
}

bool agent_options_parse(AgentOptions *options, int argc, char **argv, GError **error)
{
	const gboolean *flags = options->given.flags;
	g_autoptr(GOptionContext) context = describe_options(&options->given);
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
	if (flags[OPTION_HELP] || flags[OPTION_VERSION]) {
		options->answer = flags[OPTION_HELP]
		                          ? g_option_context_get_help(context, TRUE, NULL)
		                          : g_strdup("stacktap-agent " STACKTAP_VERSION "\n");
		return true;
	}
	if (own_count > 1)
		return fail(error, ERROR_USAGE,
		            "'%s' is not an option; put -p before a PID, and -- before a command",
		            argv[1]);
	return parse_values(options, error);
}

void agent_options_clear(AgentOptions *options)
{
	given_options_clear(&options->given);
	g_array_unref(options->target.pids);
	g_array_unref(options->labels);
	g_string_chunk_free(options->strings);
	g_free(options->answer);
}
