#include "common/jit/perf_map.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 << 10 };

static bool take_hex(char **text, uint64_t *value)
{
	char *start = *text + strspn(*text, " \t");

	*value = g_ascii_strtoull(start, text, 16);
	return g_ascii_isxdigit(*start) && (**text == ' ' || **text == '\t');
}

static void add_line(char *line, JitNames *names, int64_t time_ns)
{
	JitCode code = { .time_ns = time_ns };

	if (!take_hex(&line, &code.start) || !take_hex(&line, &code.size))
		return;
	code.name = g_strstrip(line);
	line[strnlen(line, JIT_MAX_NAME_SIZE)] = '\0';
	if (*line)
		jit_names_add(names, &code);
}

/* Gives the number of bytes that it took. The chunk has room for one more. */
static size_t add_chunk(PerfMapReader *reader, char *chunk, size_t size, JitNames *names,
                        int64_t time_ns)
{
	size_t taken = 0;

	while (taken < size) {
		char *line = chunk + taken, *newline = memchr(line, '\n', size - taken);
		bool takes_rest = size == CHUNK_SIZE ? !taken : reader->is_finished;

		if (!newline && !takes_rest)
			break;
		*(newline ? newline : chunk + size) = '\0';
		if (!reader->in_long_line)
			add_line(line, names, time_ns);
		reader->in_long_line = !newline;
		taken = newline ? (size_t)(newline + 1 - chunk) : size;
	}
	return taken;
}

bool perf_map_read(PerfMapReader *reader, int fd, JitNames *names, int64_t time_ns,
                   uint64_t max_bytes)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || (uint64_t)status.st_size == reader->offset)
		return false;
	if ((uint64_t)status.st_size < reader->offset)
		*reader = (PerfMapReader){ .is_finished = reader->is_finished };

	g_autofree char *chunk = g_malloc(CHUNK_SIZE + 1);
	for (uint64_t first = reader->offset; reader->offset - first < max_bytes;) {
		ssize_t size = pread(fd, chunk, CHUNK_SIZE, (off_t)reader->offset);

		reader->offset += add_chunk(reader, chunk, MAX(size, 0), names, time_ns);
		if (size < CHUNK_SIZE)
			return false;
	}
	return true;
}
