/* `stacktap stacks`: has the agent take one moment, and lists it without root's rights. */
#include <sys/mman.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/trace/moment.h"
#include "converter/commands/shared/agent_arguments.h"
#include "converter/commands/shared/agent_process.h"
#include "converter/commands/shared/pipeline.h"
#include "converter/commands/shared/unprivileged.h"
#include "converter/commands/stacks/print.h"

enum { USUAL_MEMBERS = 20 };

typedef struct {
	GivenOptions agent;
	char *limit;
	gboolean with_kernel;
	gboolean as_json;
} StacksWords;

static void stacks_words_clear(StacksWords *words)
{
	given_options_clear(&words->agent);
	g_free(words->limit);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StacksWords, stacks_words_clear)

/* Of the options of a profile, those that mean something for a moment. */
static void add_profile_options(ProfileOptions *options, Invocation *call)
{
	static const char *const fitting[] = { "thread",
		                               "where",
		                               "focus",
		                               "ignore",
		                               "hide",
		                               "no-inline",
		                               "interpreter-frames",
		                               "debug-dir",
		                               "sysroot",
		                               "debuginfod",
		                               NULL };
	guint first = call->options->len;

	profile_options_add_selection(options, call);
	profile_options_add(options, call);
	for (guint i = call->options->len; i-- > first;)
		if (!g_strv_contains(fitting, g_array_index(call->options, Option, i).name))
			g_array_remove_index(call->options, i);
}

static void add_options(StacksWords *words, ProfileOptions *options, Invocation *call)
{
	const Option rows[] = {
		{ NULL, 'n', "limit", "NAMES", "of threads in a group; 0 for all (default: 20)",
		  .value = &words->limit },
		{ NULL, 0, "kernel", NULL, "all of the kernel's frames, not just the innermost",
		  .flag = &words->with_kernel },
		{ NULL, 0, "json", NULL, "for programs, with every thread",
		  .flag = &words->as_json },
	};

	agent_arguments_add_group(&words->agent, call, OPTIONS_OF_TARGET);
	agent_arguments_add_one(&words->agent, call, OPTION_NO_CHILDREN);
	agent_arguments_add_one(&words->agent, call, OPTION_ALLOW_UNSAFE_KERNEL);
	invocation_add(call, rows, G_N_ELEMENTS(rows));
	add_profile_options(options, call);
}

static bool check_target(const GivenOptions *given, const Invocation *call, GError **error)
{
	if (call->operands[0]) {
		g_autofree char *reason = g_strdup_printf("'%s' is not an option; the target must "
		                                          "be running, so put -p before its PID",
		                                          call->operands[0]);

		return invocation_refuse(call, reason, error);
	}
	return agent_arguments_first(given, OPTIONS_OF_TARGET) ||
	       invocation_refuse(call, "name a target, such as -p PID", error);
}

static void announce(const Groups *groups, bool has_left_out)
{
	uint64_t threads = 0, tasks = 0, incomplete = 0;

	for (guint i = 0; i < groups->all->len; i++) {
		const Group *group = groups->all->pdata[i];

		*(group->are_tasks ? &tasks : &threads) += group->count;
		incomplete += *group->truncation || !group->frames->len ? group->count : 0;
	}
	g_autoptr(GString) line = g_string_new(format_counted(threads, "thread", "threads").text);

	if (tasks)
		g_string_append_printf(line, " and %s",
		                       format_counted(tasks, "task", "tasks").text);
	g_string_append_printf(line, " in %s",
	                       format_counted(groups->all->len, "group", "groups").text);
	if (incomplete)
		g_string_append_printf(line, ", %s with a stack that is truncated or lacking",
		                       format_count(incomplete).text);
	log_line("%s%s", line->str, has_left_out ? "; -n 0 names all" : "");
}

static bool show_moment(int trace, const StacksWords *words, ProfileOptions *options, guint64 limit,
                        GError **error)
{
	g_auto(Places) places = { 0 };
	g_auto(Groups) groups = { 0 };
	ProfileOptions own = *options;

	own.symbols.places = &places;
	own.open_input = &trace;
	own.metric = MOMENT_METRIC;
	own.needs_all_labels = own.is_moment = true;
	if (!unprivileged_begin(&options->symbols, &places, error))
		return false;
	g_autoptr(Profile) profile =
		pipeline_load((char *[]){ "the agent's trace", NULL }, &own, error);

	if (!profile)
		return false;
	groups_init(&groups, profile, words->with_kernel);
	if (!groups.all->len)
		return fail(error, ERROR_ABSENT, "the target has no thread to show");
	bool has_left_out = !words->as_json && stacks_print_text(&groups, limit);

	if (words->as_json)
		stacks_print_json(&groups);
	if (!flush_standard_output(error))
		return false;
	announce(&groups, has_left_out);
	return true;
}

static bool run_stacks(Invocation *call, GError **error)
{
	g_auto(StacksWords) words = { 0 };
	g_auto(ProfileOptions) options = { 0 };
	guint64 limit = USUAL_MEMBERS;
	pid_t agent;

	add_options(&words, &options, call);
	if (!invocation_parse(call, error) || !check_target(&words.agent, call, error) ||
	    !profile_options_check(&options, error) ||
	    !symbol_options_check(&options.symbols, error))
		return false;
	if (words.limit && !g_ascii_string_to_unsigned(words.limit, 10, 0, G_MAXUINT, &limit, NULL))
		return fail(error, ERROR_USAGE, "-n: '%s' is not a number of names", words.limit);
	words.agent.flags[OPTION_MOMENT] = true;

	g_auto(GStrv) arguments = agent_arguments_new(&words.agent, call, "-");
	auto_fd int trace = memfd_create("trace", MFD_CLOEXEC);

	if (trace < 0)
		return fail_errno(error, "cannot make room for the agent's trace");
	if (!agent_process_run(arguments, trace, &agent, &call->status, error))
		return false;
	/* An agent that has failed has said why. */
	return call->status != EXIT_DONE || show_moment(trace, &words, &options, limit, error);
}

const Verb stacks_verb = {
	.name = "stacks",
	.summary = "Show what every thread and task is doing now",
	.synopsis = "TARGET [options]",
	.details =
		"It needs root, and stops nothing. Threads with the same state and stack are one\n"
		"group, and the largest comes first. Tasks are goroutines and Erlang processes.\n"
		"\nExamples:\n"
		"  sudo stacktap stacks -p 1234\n"
		"  sudo stacktap stacks --name postgres --where state=lock --kernel\n",
	.run = run_stacks,
};
