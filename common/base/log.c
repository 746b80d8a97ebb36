#include "common/base/log.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/text.h"

void log_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *printable = text_printable(message);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, printable);
}
