#include "agent/run.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/capture/kernel_support.h"
#include "agent/recorder.h"
#include "agent/target/command.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/base/service.h"

#define BLOCK_INTERVAL_NS (800 * NS_PER_MS)
/* After process events, more are left to gather. A busy host's other processes would never stop
 * waking us. */
#define TARGET_EVENTS_PAUSE_NS (2 * NS_PER_MS)
#define OTHER_EVENTS_PAUSE_NS (20 * NS_PER_MS)
#define NAMES_PAUSE_NS (10 * NS_PER_MS)

enum { COMMAND_GRACE_MS = 2000 };
enum { WAIT_SIGNAL, WAIT_REQUEST, WAIT_TARGET, WAIT_SAMPLES, WAIT_EVENTS, WAIT_NAMES, WAIT_COUNT };

static void sink_free(Sink *sink)
{
	sink->free(sink);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sink, sink_free)

/* SIGUSR1 asks for a snapshot. It stays pending until the recording can take it. */
static sigset_t block_requests(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return set;
}

static void take_request(Recorder *recorder, int requests)
{
	struct signalfd_siginfo request;

	if (read(requests, &request, sizeof request) > 0)
		recorder_request_snapshot(recorder);
}

static bool record_until_end(Recorder *recorder, Target *target, int signals, int64_t duration_ns,
                             GError **error)
{
	int64_t now_ns = monotonic_ns(), flush_ns = now_ns, resume_ns = 0;
	int64_t end_ns =
		duration_ns && duration_ns < INT64_MAX - now_ns ? now_ns + duration_ns : INT64_MAX;
	sigset_t request = block_requests();
	auto_fd int requests = signalfd(-1, &request, SFD_CLOEXEC | SFD_NONBLOCK);
	struct pollfd waits[WAIT_COUNT] = {
		[WAIT_SIGNAL] = { signals, POLLIN, 0 },
		[WAIT_REQUEST] = { requests, POLLIN, 0 },
		[WAIT_TARGET] = { target_fd(target), POLLIN, 0 },
		[WAIT_SAMPLES] = { recorder_samples_fd(recorder), POLLIN, 0 },
		[WAIT_EVENTS] = { -1, POLLIN, 0 },
		[WAIT_NAMES] = { -1, POLLIN, 0 },
	};

	while (now_ns < end_ns && !recorder_has_finished(recorder)) {
		bool is_pausing = now_ns < resume_ns;
		int64_t due_ns = MIN(MIN(flush_ns, end_ns), recorder_due_ns(recorder));
		int64_t wait_ns = MAX((is_pausing ? MIN(due_ns, resume_ns) : due_ns) - now_ns, 0);

		waits[WAIT_EVENTS].fd = is_pausing ? -1 : recorder_process_events_fd(recorder);
		waits[WAIT_NAMES].fd = is_pausing || recorder_is_frugal(recorder)
		                               ? -1
		                               : recorder_names_fd(recorder);
		ppoll(waits, WAIT_COUNT,
		      &(struct timespec){ wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND }, NULL);
		if (waits[WAIT_REQUEST].revents)
			take_request(recorder, requests);
		if (waits[WAIT_SIGNAL].revents ||
		    (waits[WAIT_TARGET].revents && target_has_ended(target)))
			break;

		bool has_new_code = recorder_catch_up(recorder) && !recorder_is_frugal(recorder);
		now_ns = monotonic_ns();
		if (waits[WAIT_EVENTS].revents)
			resume_ns = now_ns +
			            (has_new_code ? TARGET_EVENTS_PAUSE_NS : OTHER_EVENTS_PAUSE_NS);
		else if (waits[WAIT_NAMES].revents)
			resume_ns = now_ns + NAMES_PAUSE_NS;
		if (now_ns >= flush_ns) {
			flush_ns = now_ns + BLOCK_INTERVAL_NS;
			if (!recorder_flush(recorder, error))
				return false;
		}
	}
	return true;
}

static bool record(const AgentOptions *options, SourceSet *sources, Target *target,
                   Command *command, int signals, GError **error)
{
	g_autoptr(Sink) sink = sinks_open(&options->sinks, error);
	g_autoptr(Recorder) recorder =
		sink ? recorder_new(options, sources, target, sink, error) : NULL;
	Summary summary;

	/* New code comes when a host is busiest, and copies of stacks cannot wait long. */
	budget_ask_for_prompt_turns();
	if (!recorder || (command && !command_release(command, error)))
		return false;
	if (snapshot_options_want(&options->given, STALL_TRIGGER) &&
	    !options->given.flags[OPTION_OFF_CPU])
		log_line("--trigger stall sees only stalls on the CPU; add --off-cpu for those in "
		         "which a thread is blocked");
	if (!record_until_end(recorder, target, signals, options->duration_ns, error) ||
	    !recorder_finish(recorder, &summary, error))
		return false;
	if (!options->target.is_for_a_moment)
		summary_print(&summary);
	return true;
}

/* The agent never signals its command. After Ctrl-C, the terminal has done that. */
static int await_command(const Command *command, Target *target, int signals)
{
	struct pollfd waits[] = { { target_fd(target), POLLIN, 0 }, { signals, POLLIN, 0 } };

	if (target_has_ended(target))
		return command_reap(command);
	poll(waits, G_N_ELEMENTS(waits), -1);
	if (poll(waits, 1, COMMAND_GRACE_MS) > 0)
		return command_reap(command);
	log_line("the command runs on, as process %d", command_pid(command));
	return EXIT_DONE;
}

bool agent_run(const AgentOptions *options, const Source *const *table, int *status, GError **error)
{
	g_autoptr(SourceSet) sources = source_set_new(table, &options->given, error);
	g_autoptr(Command) command = NULL;

	if (!sources ||
	    !kernel_support_check(options->given.flags[OPTION_ALLOW_UNSAFE_KERNEL], error))
		return false;
	/* First, so that it inherits none of the agent's limits, signal settings or threads. */
	if (options->target.kind == TARGET_COMMAND) {
		command = command_new(options->target.command,
		                      g_strcmp0(options->sinks.output, "-") == 0, error);
		if (!command)
			return false;
	}
	service_allow_many_files();
	block_requests();

	auto_fd int signals = service_catch_signals();
	g_autoptr(Target) target =
		target_new(&options->target, command ? command_pid(command) : 0, error);
	if (!target || !record(options, sources, target, command, signals, error))
		return false;
	*status = command ? await_command(command, target, signals) : EXIT_DONE;
	return true;
}
