#include "converter/commands/top/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/deputy.h"
#include "common/base/error.h"
#include "common/base/fd.h"

/* The other screen, no cursor, and no wrapping, in case the terminal's widths are not ours. */
#define TAKE "\033[?1049h\033[?25l\033[?7l\033[2J"
#define GIVE_BACK "\033[m\033[?7h\033[?25h\033[?1049l"

enum { USUAL_HEIGHT = 24, USUAL_WIDTH = 80, COPY_SIZE = 4096 };

/* What the deputy must know too. */
typedef struct {
	bool is_taken;
	struct termios modes;
} Shared;

struct Terminal {
	Shared *shared;
	Deputy *deputy;
	int keyboard;
	int standard_error; /* the real one, if it is a terminal */
	int held;           /* a pipe that never makes its writer wait */
	int held_input;
};

bool terminal_is_usable(void)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	return isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
	       (foreground <= 0 || foreground == getpgrp());
}

static void restore(void *context)
{
	const Terminal *terminal = context;
	char bytes[COPY_SIZE];

	if (!terminal->shared->is_taken)
		return;
	tcsetattr(terminal->keyboard, TCSANOW, &terminal->shared->modes);
	fd_write_all(STDOUT_FILENO, GIVE_BACK, sizeof GIVE_BACK - 1);
	terminal->shared->is_taken = false;
	if (terminal->standard_error >= 0)
		dup2(terminal->standard_error, STDERR_FILENO);
	for (ssize_t size; (size = read(terminal->held, bytes, sizeof bytes)) > 0;)
		fd_write_all(STDERR_FILENO, bytes, size);
}

Terminal *terminal_new(GError **error)
{
	Shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
	                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2];

	if (shared == MAP_FAILED || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0) {
		error_set_from_errno(error, "cannot prepare the terminal");
		return NULL;
	}
	Terminal *terminal = g_new(Terminal, 1);

	*terminal = (Terminal){
		.shared = shared,
		.keyboard = isatty(STDIN_FILENO) ? STDIN_FILENO : STDOUT_FILENO,
		.standard_error =
			isatty(STDERR_FILENO) ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) : -1,
		.held = ends[0],
		.held_input = ends[1],
	};
	terminal->deputy =
		deputy_new((DeputyTask){ .tidy_up = restore, .context = terminal }, error);
	if (!terminal->deputy)
		g_clear_pointer(&terminal, terminal_free);
	return terminal;
}

void terminal_free(Terminal *terminal)
{
	if (!terminal)
		return;
	restore(terminal);
	deputy_free(terminal->deputy);
	munmap(terminal->shared, sizeof *terminal->shared);
	fd_clear(&terminal->standard_error);
	fd_clear(&terminal->held);
	fd_clear(&terminal->held_input);
	g_free(terminal);
}

void terminal_take(Terminal *terminal)
{
	Shared *shared = terminal->shared;

	/* In the background this stops the process, before it can read the modes of the shell. */
	tcdrain(terminal->keyboard);
	if (!shared->is_taken)
		tcgetattr(terminal->keyboard, &shared->modes);
	struct termios modes = shared->modes;

	modes.c_lflag &= ~(ICANON | ECHO);
	modes.c_iflag &= ~IXON; /* Ctrl-S would stop the reading of the trace too */
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	shared->is_taken = true;
	tcsetattr(terminal->keyboard, TCSANOW, &modes);
	fd_write_all(STDOUT_FILENO, TAKE, sizeof TAKE - 1);
	if (terminal->standard_error >= 0)
		dup2(terminal->held_input, STDERR_FILENO);
}

void terminal_give_back(Terminal *terminal)
{
	restore(terminal);
}

bool terminal_is_taken(const Terminal *terminal)
{
	return terminal && terminal->shared->is_taken;
}

int terminal_keyboard(const Terminal *terminal)
{
	return terminal->keyboard;
}

int terminal_own_messages(Terminal *terminal)
{
	return terminal->held;
}

TerminalSize terminal_size(void)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (TerminalSize){ size.ws_row ?: USUAL_HEIGHT, size.ws_col ?: USUAL_WIDTH };
}

int terminal_output_columns(void)
{
	return isatty(STDOUT_FILENO) ? terminal_size().columns : 0;
}

void terminal_add_line(GString *picture, int row, Style style, const char *line)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "",
		[STYLE_BOLD] = "1",
		[STYLE_REVERSED] = "7",
		[STYLE_WARNING] = "1;33",
	};
	bool is_plain = style == STYLE_WARNING && g_getenv("NO_COLOR");

	g_string_append_printf(picture, "\033[%d;1H\033[%sm%s\033[m", row + 1,
	                       codes[is_plain ? STYLE_BOLD : style], line);
}

void terminal_show(const GString *picture)
{
	fd_write_all(STDOUT_FILENO, picture->str, picture->len);
}
