#include "converter/import/listing/bpftrace_key.h"

bool bpftrace_key_add_line(GString *key, Text line)
{
	line = text_trimmed(line);
	if (key->len && !text_starts_with(line, ","))
		return !line.size || key_add_frame(key, line);
	for (const char *at = line.start + (key->len > 0);;) {
		const char *comma = memchr(at, ',', text_end(line) - at);

		if (!key_add_field(key, text_between(at, comma ?: text_end(line))))
			return false;
		if (!comma)
			return true;
		at = comma + 1;
	}
}

bool bpftrace_refuse_stackless(const char *input, GError **error)
{
	return fail(
		error, ERROR_ABSENT,
		"%s is bpftrace's output, but no map in it has a stack as a key and a number as "
		"its value; write one such as @[kstack, ustack] = count()",
		input);
}
