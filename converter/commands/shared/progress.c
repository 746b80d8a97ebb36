#include "converter/commands/shared/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"

#define INTERVAL_NS (100 * NS_PER_MS)
#define ERASE_LINE "\033[K"
/* A line that wraps cannot be erased, so wrapping is off while it is written. */
#define WITHOUT_WRAPPING(text) "\033[?7l" text "\033[?7h"

void progress_init(Progress *progress)
{
	*progress = (Progress){
		.enabled = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
	};
}

void progress_clear(Progress *progress)
{
	if (progress->visible)
		fputs(ERASE_LINE, stderr);
	progress->visible = false;
}

bool progress_is_due(const Progress *progress)
{
	return progress->enabled && monotonic_ns() - progress->shown_ns >= INTERVAL_NS;
}

void progress_show(Progress *progress, const char *format, ...)
{
	va_list arguments;

	if (!progress->enabled)
		return;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *printable = text_printable(text);
	/* The cursor waits at the start, so that a warning replaces the line. */
	fprintf(stderr, ERASE_LINE WITHOUT_WRAPPING("%s") "\r", printable);
	progress->visible = true;
	progress->shown_ns = monotonic_ns();
}
