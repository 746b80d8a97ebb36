#include "converter/commands/record/agent_process.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/log.h"

#define AGENT_NAME "stacktap-agent"

enum { SHELL_SIGNAL_BASE = 128 };

typedef struct {
	sigset_t mask;
	bool spare_stdout;
} ChildSetup;

static char *find_agent(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ?: "/");
	g_autofree char *beside = g_build_filename(folder, AGENT_NAME, NULL);

	return g_find_program_in_path(beside) ?: g_find_program_in_path(AGENT_NAME);
}

static void set_up_child(void *data)
{
	const ChildSetup *setup = data;

	/* If this program is killed, the agent must not record for ever. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (setup->spare_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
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
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	log_warning(AGENT_NAME " was ended by a signal: %s", g_strsignal(WTERMSIG(status)));
	return SHELL_SIGNAL_BASE + WTERMSIG(status);
}

bool agent_process_run(char *const *arguments, bool spare_stdout, pid_t *pid, int *status,
                       GError **error)
{
	g_autofree char *path = find_agent();
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	ChildSetup setup = { .spare_stdout = spare_stdout };
	sigset_t signals;

	if (!path)
		return fail(error, ERROR_ABSENT,
		            "cannot find " AGENT_NAME "; put it beside stacktap or on PATH");
	g_strv_builder_add(words, path);
	g_strv_builder_addv(words, (const char **)arguments);
	g_auto(GStrv) argv = g_strv_builder_end(words);

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
	sigprocmask(SIG_BLOCK, &signals, &setup.mask);
	bool started = g_spawn_async(NULL, argv, NULL,
	                             G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN |
	                                     G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
	                             set_up_child, &setup, pid, error);
	if (started)
		*status = wait_and_forward(*pid, &signals);
	sigprocmask(SIG_SETMASK, &setup.mask, NULL);
	return started;
}
