#include "converter/export/shared/steps.h"

#include "common/base/log.h"

void sequence_warn(Sequence *sequence, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *line = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	log_line("note: %s", line);
	g_ptr_array_add(sequence->caveats, line);
}

guint sequence_track_end(const Sequence *sequence, guint track, guint first)
{
	while (first < sequence->steps->len && sequence_step(sequence, first)->track == track)
		first++;
	return first;
}
