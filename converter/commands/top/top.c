/* `stacktap top`: tells inputs from a target, and prints the table of the former. */
#include <stdio.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "converter/commands/shared/agent_arguments.h"
#include "converter/commands/shared/pipeline.h"
#include "converter/commands/top/live.h"
#include "converter/commands/top/terminal.h"
#include "converter/profile/values.h"
#include "converter/profile/verdict.h"

typedef struct {
	char *limit;
	char *sort;
	char *interval;
	GivenOptions agent;
} TopWords;

static void top_words_clear(TopWords *words)
{
	g_free(words->limit);
	g_free(words->sort);
	g_free(words->interval);
	given_options_clear(&words->agent);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TopWords, top_words_clear)

static void add_options(TopWords *words, ProfileOptions *options, Invocation *call)
{
	const Option rows[] = {
		{ NULL, 'n', "limit", "ROWS", "0 for all (default: 30; all of an INPUT in a pipe)",
		  .value = &words->limit },
		{ NULL, 0, "sort", "self|total", "the column to rank by (default: self)",
		  .value = &words->sort },
		{ NULL, 0, "interval", "DURATION", "between a target's tables (default: 800ms)",
		  .value = &words->interval },
	};

	invocation_add(call, rows, G_N_ELEMENTS(rows));
	agent_arguments_add(&words->agent, call);
	guint first_of_selection = call->options->len;

	profile_options_add_selection(options, call);
	/* The agent's --pid serves for both. */
	for (guint i = call->options->len; i-- > first_of_selection;)
		if (g_array_index(call->options, Option, i).values == &options->filter.pids)
			g_array_remove_index(call->options, i);
	profile_options_add(options, call);
}

static bool parse_table_options(const TopWords *words, TableOptions *table, GError **error)
{
	const char *limit = words->limit, *sort = words->sort;

	*table = (TableOptions){ .by_total = g_strcmp0(sort, "total") == 0 };
	if (limit && !g_ascii_string_to_unsigned(limit, 10, 0, G_MAXUINT, &table->limit, NULL))
		return fail(error, ERROR_USAGE, "-n: '%s' is not a number of rows", limit);
	if (sort && !table->by_total && !g_str_equal(sort, "self"))
		return fail(error, ERROR_USAGE, "--sort: '%s' is no column; write self or total",
		            sort);
	return true;
}

/* "--" also comes before an input whose name begins with a dash. */
static bool has_inputs(const Invocation *call)
{
	const char *first = call->operands[0];

	if (!first || !call->after_dashes ||
	    g_strv_length(call->operands) > g_strv_length(call->after_dashes))
		return first;
	g_autofree char *program = g_find_program_in_path(first);

	return !program && (g_str_equal(first, "-") || g_file_test(first, G_FILE_TEST_EXISTS));
}

static bool refuse_live_options(const TopWords *words, const Invocation *call, GError **error)
{
	AgentOptionId id = agent_arguments_first(&words->agent, OPTIONS_OF_TARGET)
	                           ?: agent_arguments_first(&words->agent, OPTIONS_OF_RECORDING);

	if (!id && !words->interval)
		return true;
	g_autofree char *reason =
		g_strdup_printf("--%s is for a running target, and '%s' was taken as an input; put "
	                        "-p before a PID, "
	                        "or -- before a command",
	                        id ? AGENT_OPTIONS[id].name : "interval", call->operands[0]);

	return invocation_refuse(call, reason, error);
}

static bool show_inputs(Invocation *call, TopWords *words, ProfileOptions *options,
                        TableOptions table, GError **error)
{
	options->filter.pids = g_steal_pointer(&words->agent.values[OPTION_PID]);
	if (!refuse_live_options(words, call, error) || !profile_options_check(options, error))
		return false;
	table.columns = terminal_output_columns();
	if (!words->limit && table.columns)
		table.limit = USUAL_ROWS;

	g_autoptr(Profile) profile = pipeline_load(call->operands, options, error);
	if (!profile || !values_check_sums(profile, profile->default_metric, error))
		return false;
	g_autoptr(Ranking) ranking =
		ranking_new(profile, profile_options_for_export(options, profile));
	g_autoptr(GString) text = g_string_new(NULL);
	guint count = table_add_functions(text, ranking, &table);

	fputs(text->str, stdout);
	if (!flush_standard_output(error))
		return false;
	if (table.limit && table.limit < count)
		log_line("%s of %s rows %s shown; -n 0 shows all", format_count(table.limit).text,
		         format_count(count).text, table.limit == 1 ? "is" : "are");
	call->status = verdict_announce(profile, options->strict);
	return true;
}

static bool show_target(Invocation *call, const TopWords *words, ProfileOptions *options,
                        TableOptions table, GError **error)
{
	LiveOptions live = { .profile = options,
		             .table = table,
		             .has_limit = words->limit,
		             .agent = &words->agent };

	if (!call->operands[0] && !agent_arguments_first(&words->agent, OPTIONS_OF_TARGET))
		return invocation_refuse(
			call, "name an input, - for standard input, or a target such as -p PID",
			error);
	if (options->times.from || options->times.to)
		return invocation_refuse(call,
		                         "--from and --to are for inputs; --last says how much of "
		                         "a target's past to show",
		                         error);
	if (!profile_options_check(options, error) ||
	    !symbol_options_check(&options->symbols, error) ||
	    (words->interval &&
	     !parse_duration("--interval", words->interval, &live.interval_ns, error)))
		return false;
	g_auto(GStrv) arguments = agent_arguments_new(&words->agent, call, "-");

	live.arguments = arguments;
	options->wants_all_held = given_options_have(&words->agent, OPTION_HEAP);
	return live_run(&live, &call->status, error);
}

static bool run_top(Invocation *call, GError **error)
{
	g_auto(ProfileOptions) options = { 0 };
	g_auto(TopWords) words = { 0 };
	TableOptions table;

	add_options(&words, &options, call);
	if (!invocation_parse(call, error) || !parse_table_options(&words, &table, error))
		return false;
	return (has_inputs(call) ? show_inputs(call, &words, &options, table, error)
	                         : show_target(call, &words, &options, table, error));
}

const Verb top_verb = {
	.name = "top",
	.summary = "List the functions that cost the most, of a profile or live",
	.synopsis = "INPUT... [options]\n"
		    "       stacktap top TARGET [options]\n"
		    "       stacktap top [options] -- COMMAND [ARG...]",
	.details =
		"SELF is spent in the function itself, and TOTAL in it or its callees. A sample\n"
		"counts once towards a total, however deep the recursion. With an INPUT, --pid\n"
		"selects its processes.\n"
		"\nMODULE is a native function's binary, or a runtime function's source file. A\n"
		"terminal gets long names cut to its width, and a pipe gets them whole.\n"
		"\nA target needs root. Its table covers the last 5 s, or --last, and is "
		"refreshed\n"
		"until q or Ctrl-C. In a terminal, ? lists the keys. A pipe gets plain text.\n"
		"\nExamples:\n"
		"  stacktap top app.stk\n"
		"  stacktap top app.stk --metric cpu --sort total -n 10\n"
		"  stacktap top app.stk --lines --group-by thread\n"
		"  sudo stacktap top -p 1234\n"
		"  sudo stacktap top --name nginx --off-cpu -d 1m --interval 10s -n 5 | tee log\n",
	.run = run_top,
};
