#include "converter/commands/info/lines.h"

#include <stdio.h>

#include "common/base/text.h"
#include "common/base/units.h"

void print_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *line = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *printable = text_printable(line);
	puts(printable);
}

guint begin_list_of(const char *heading, guint length, guint most_rows)
{
	if (length > most_rows)
		printf("\n%s (%u of %s; --json has all)\n", heading, most_rows,
		       format_count(length).text);
	else if (length)
		printf("\n%s\n", heading);
	return MIN(length, most_rows);
}
