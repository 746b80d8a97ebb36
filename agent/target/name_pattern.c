#include "agent/target/name_pattern.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

/* The size of the part of a glob that stands for one byte, or 0 if it is not plain to see. */
static size_t letter_size(const char *glob)
{
	if (*glob == '\\')
		return glob[1] ? 2 : 0;
	if (*glob != '[')
		return 1;
	size_t first = glob[1] == '!' || glob[1] == '^' ? 2 : 1;
	size_t last = glob[first] ? first + 1 + strcspn(glob + first + 1, "[]\\") : first;

	return glob[last] == ']' && !strchr("[\\", glob[first]) ? last + 1 : 0;
}

struct name_pattern name_pattern_from(const char *glob)
{
	struct name_pattern pattern = { .end = 1 };

	for (size_t size; *glob; glob += size) {
		size = letter_size(glob);
		if (*glob == '*') {
			pattern.stars |= pattern.end;
			continue;
		}
		if (!size || pattern.end >> (TASK_NAME_SIZE - 1))
			return (struct name_pattern){ 0 };
		g_autofree char *letter = g_strndup(glob, size);

		for (size_t byte = 1; byte < G_N_ELEMENTS(pattern.steps); byte++)
			if (fnmatch(letter, (char[]){ (char)byte, '\0' }, 0) == 0)
				pattern.steps[byte] |= pattern.end;
		pattern.end <<= 1;
	}
	return pattern;
}
