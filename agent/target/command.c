#include "agent/target/command.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/caller.h"
#include "common/base/error.h"
#include "common/base/fd.h"

enum { SIGNAL_STATUS_BASE = 128 };

struct Command {
	const char *name;
	pid_t pid;
	int channel; /* a byte on it releases the child; an errno comes back if exec fails */
};

static bool become_caller(void)
{
	Caller caller;

	if (!caller_find(&caller))
		return true;
	const struct passwd *user = getpwuid(caller.uid);
	if (user) {
		setenv("HOME", user->pw_dir, 1);
		setenv("USER", user->pw_name, 1);
		setenv("LOGNAME", user->pw_name, 1);
	}
	return (user ? initgroups(user->pw_name, caller.gid) : setgroups(0, NULL)) == 0 &&
	       setgid(caller.gid) == 0 && setuid(caller.uid) == 0;
}

static G_GNUC_NORETURN void run_child(char *const *arguments, bool spare_stdout, int channel)
{
	char release;
	bool ready = become_caller() && (!spare_stdout || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0);
	int failure = errno;
	if (read(channel, &release, 1) == 1) {
		if (ready) {
			execvp(arguments[0], arguments);
			failure = errno;
		}
		fd_write_all(channel, &failure, sizeof failure);
	}
	_exit(EXIT_FAILED);
}

Command *command_new(char *const *arguments, bool spare_stdout, GError **error)
{
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
	auto_fd int own_end = ends[0];
	auto_fd int child_end = ends[1];

	if (pid < 0) {
		error_set_from_errno(error, "cannot start %s", arguments[0]);
		return NULL;
	}
	if (pid == 0) {
		fd_clear(&own_end);
		run_child(arguments, spare_stdout, child_end);
	}

	Command *command = g_new0(Command, 1);
	*command = (Command){ arguments[0], pid, fd_steal(&own_end) };
	return command;
}

void command_free(Command *command)
{
	if (!command)
		return;
	fd_clear(&command->channel);
	g_free(command);
}

pid_t command_pid(const Command *command)
{
	return command->pid;
}

bool command_release(Command *command, GError **error)
{
	int failure;

	if (!fd_write_all(command->channel, "", 1))
		return fail_errno(error, "cannot start %s", command->name);
	if (read(command->channel, &failure, sizeof failure) != sizeof failure)
		return true;
	return fail(error, ERROR_FAILED,
	            "cannot run %s: %s; check its name, its permissions and PATH", command->name,
	            g_strerror(failure));
}

int command_reap(const Command *command)
{
	int status;

	if (waitpid(command->pid, &status, 0) < 0)
		return EXIT_FAILED;
	return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
