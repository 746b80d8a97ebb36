#include "converter/commands/top/messages.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"

enum { MOST_HELD = 256 << 10, READ_SIZE = 64 << 10, LONGEST_LINE = 1024, LAST_READS = 4 };

void messages_clear(Messages *messages)
{
	if (messages->held)
		g_string_free(g_steal_pointer(&messages->held), TRUE);
}

static void drop_oldest(Messages *messages)
{
	GString *held = messages->held;
	size_t size = held->len - MOST_HELD / 2;
	const char *line_end = memchr(held->str + size, '\n', LONGEST_LINE);

	size = line_end ? (size_t)(line_end + 1 - held->str) : size;
	messages->dropped += size;
	g_string_erase(held, 0, (gssize)size);
}

bool messages_read(Messages *messages, int fd)
{
	char bytes[READ_SIZE];
	ssize_t size = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes));

	if (size <= 0)
		return false;
	if (messages->is_released) {
		fd_write_all(STDERR_FILENO, bytes, size);
		return true;
	}
	messages->held = g_string_append_len(messages->held ?: g_string_new(NULL), bytes, size);
	if (messages->held->len > MOST_HELD)
		drop_oldest(messages);
	return true;
}

char *messages_last_line(const Messages *messages)
{
	const char *text = messages->held ? messages->held->str : "";
	size_t end = messages->held ? messages->held->len : 0, start;

	while (end && g_ascii_isspace(text[end - 1]))
		end--;
	for (start = end; start && text[start - 1] != '\n' && text[start - 1] != '\r';)
		start--;
	g_autofree char *line = g_strndup(text + start, MIN(end - start, LONGEST_LINE));

	return text_printable(line);
}

void messages_release(Messages *messages)
{
	if (messages->dropped && !messages->is_released)
		log_line("the first %s of the command's output were not kept; redirect standard "
		         "error to have all",
		         format_size(messages->dropped).text);
	if (messages->held)
		fd_write_all(STDERR_FILENO, messages->held->str, messages->held->len);
	messages_clear(messages);
	messages->is_released = true;
}

static void unblock_signals(G_GNUC_UNUSED void *nothing)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void messages_finish(Messages *messages, int fd)
{
	messages_release(messages);
	if (fd < 0)
		return;
	for (int i = 0; i < LAST_READS && poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0; i++)
		if (!messages_read(messages, fd))
			return;
	g_spawn_async_with_fds("/", (char *[]){ "cat", NULL }, NULL, G_SPAWN_SEARCH_PATH,
	                       unblock_signals, NULL, NULL, fd, STDERR_FILENO, -1, NULL);
}
