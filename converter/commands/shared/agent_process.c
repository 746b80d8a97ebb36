#include "converter/commands/shared/agent_process.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/log.h"

#define AGENT_NAME "stacktap-agent"

enum { SHELL_SIGNAL_BASE = 128 };

static char *find_agent(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ?: "/");
	g_autofree char *beside = g_build_filename(folder, AGENT_NAME, NULL);

	return g_find_program_in_path(beside) ?: g_find_program_in_path(AGENT_NAME);
}

static void set_up_child(void *data)
{
	const AgentSetup *setup = data;

	/* If this program is killed, the agent must not record for ever. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (setup->is_aside)
		setpgid(0, 0);
	dup2(setup->output, STDOUT_FILENO);
	dup2(setup->messages, STDERR_FILENO);
	sigprocmask(SIG_SETMASK, &setup->mask, NULL);
}

static int wait_and_forward(GPid agent, const sigset_t *signals)
{
	int status = 0;

	while (waitpid(agent, &status, WNOHANG) == 0) {
		siginfo_t received;
		int number = sigwaitinfo(signals, &received);

		/* The terminal's Ctrl-C has reached the agent by itself. */
		if (number > 0 && number != SIGCHLD &&
		    !(number == SIGINT && received.si_code == SI_KERNEL))
			kill(agent, number);
	}
	/* A signal that came as the agent ended was meant for it too. */
	while (sigtimedwait(signals, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	return status;
}

int agent_process_status(int status)
{
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	log_warning(AGENT_NAME " was ended by a signal: %s", g_strsignal(WTERMSIG(status)));
	return SHELL_SIGNAL_BASE + WTERMSIG(status);
}

bool agent_process_start(char *const *arguments, const AgentSetup *setup, pid_t *pid,
                         GError **error)
{
	g_autofree char *path = find_agent();
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	GSpawnFlags input = setup->is_aside && isatty(STDIN_FILENO) ? G_SPAWN_DEFAULT
	                                                            : G_SPAWN_CHILD_INHERITS_STDIN;

	if (!path)
		return fail(error, ERROR_ABSENT,
		            "cannot find " AGENT_NAME "; put it beside stacktap or on PATH");
	g_strv_builder_add(words, path);
	g_strv_builder_addv(words, (const char **)arguments);
	g_auto(GStrv) argv = g_strv_builder_end(words);

	signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
	return g_spawn_async(NULL, argv, NULL,
	                     G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN | input,
	                     set_up_child, (void *)setup, pid, error);
}

bool agent_process_run(char *const *arguments, int output, pid_t *pid, int *status, GError **error)
{
	AgentSetup setup = { .output = output, .messages = STDERR_FILENO };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, &setup.mask);
	bool started = agent_process_start(arguments, &setup, pid, error);

	if (started)
		*status = agent_process_status(wait_and_forward(*pid, &signals));
	sigprocmask(SIG_SETMASK, &setup.mask, NULL);
	return started;
}
