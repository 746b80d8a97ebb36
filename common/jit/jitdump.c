#include "common/jit/jitdump.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/cursor.h"

enum {
	MAGIC = 0x4a695444,
	FILE_HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	FLAG_CPU_COUNTER = 1,
	/* All that matters of a record is this near its start. */
	HEAD_SIZE = 64 + JIT_MAX_NAME_SIZE,
};

enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO };

typedef struct {
	uint32_t kind;
	uint32_t size;
	int64_t time_ns;
	Cursor body;
	uint8_t bytes[HEAD_SIZE + 1];
} Record;

bool jitdump_is_path(const char *path)
{
	const char *name = strrchr(path, '/');

	if (!name || !g_str_has_prefix(name, "/jit-"))
		return false;
	name += strlen("/jit-");
	return g_ascii_isdigit(*name) && g_str_has_suffix(name, ".dump");
}

static bool read_file_header(JitdumpReader *reader, int fd)
{
	uint8_t bytes[FILE_HEADER_SIZE];
	Cursor header = cursor_over(bytes, sizeof bytes);

	if (pread(fd, bytes, sizeof bytes, 0) != sizeof bytes)
		return false;
	uint32_t magic = cursor_u32(&header);
	cursor_u32(&header); /* version */
	uint32_t size = cursor_u32(&header);
	cursor_seek(&header, FILE_HEADER_SIZE - sizeof(uint64_t));
	reader->uses_cpu_counter = cursor_u64(&header) & FLAG_CPU_COUNTER;
	reader->is_damaged = magic != MAGIC || size < FILE_HEADER_SIZE;
	reader->offset = reader->is_damaged ? 0 : size;
	return !reader->is_damaged;
}

/* A NUL is put after the body, which ends a name that is too long. */
static bool read_record(int fd, uint64_t offset, Record *record)
{
	ssize_t count = pread(fd, record->bytes, HEAD_SIZE, (off_t)offset);
	Cursor header = cursor_over(record->bytes, MAX(count, 0));

	record->kind = cursor_u32(&header);
	record->size = cursor_u32(&header);
	record->time_ns = (int64_t)cursor_u64(&header);
	size_t end = MIN(header.size, record->size);
	record->bytes[end] = '\0';
	record->body = cursor_over(record->bytes, end + 1);
	cursor_seek(&record->body, RECORD_HEADER_SIZE);
	return !header.failed;
}

/* Only the first row is used: runtimes disagree about what the rows' addresses count from. */
static void take_source(Cursor *body, JitCode *code)
{
	uint64_t start = cursor_u64(body), row_count = cursor_u64(body);

	cursor_u64(body); /* the row's address */
	uint32_t line = cursor_u32(body);
	cursor_u32(body); /* discriminator */
	const char *file = cursor_string(body);
	if (!body->failed && row_count && start == code->start) {
		code->file = file;
		code->line = line;
	}
}

static void load_code(JitdumpReader *reader, int fd, Record *record, JitNames *names)
{
	Cursor *body = &record->body;
	JitCode code = { .time_ns = record->time_ns };
	Record source;

	cursor_bytes(body, 16); /* pid, tid, vma */
	code.start = cursor_u64(body);
	code.size = cursor_u64(body);
	cursor_u64(body); /* index */
	code.name = cursor_string(body);
	if (reader->source_offset && read_record(fd, reader->source_offset, &source))
		take_source(&source.body, &code);
	reader->source_offset = 0;
	if (*code.name)
		jit_names_add(names, &code);
}

static void move_code(Record *record, JitNames *names)
{
	Cursor *body = &record->body;

	cursor_bytes(body, 16); /* pid, tid, vma */
	const JitCode *old = jit_names_find(names, cursor_u64(body), INT64_MAX);
	if (!old)
		return;
	JitCode code = *old;
	code.start = cursor_u64(body);
	code.size = cursor_u64(body);
	code.time_ns = record->time_ns;
	if (!body->failed)
		jit_names_add(names, &code);
}

bool jitdump_read(JitdumpReader *reader, int fd, JitNames *names, uint64_t max_bytes)
{
	struct stat status;
	Record record;

	if (reader->is_damaged || fstat(fd, &status) < 0 ||
	    (!reader->offset && !read_file_header(reader, fd)))
		return false;
	for (uint64_t spent = 0; spent < max_bytes; spent += MIN(record.size, HEAD_SIZE)) {
		if (!read_record(fd, reader->offset, &record) ||
		    reader->offset + record.size > (uint64_t)status.st_size)
			return false;
		if (record.size < RECORD_HEADER_SIZE) {
			/* Zeros are room that the runtime has yet to fill. */
			reader->is_damaged = record.size > 0;
			return false;
		}
		if (record.kind == CODE_LOAD)
			load_code(reader, fd, &record, names);
		else if (record.kind == CODE_MOVE)
			move_code(&record, names);
		else if (record.kind == CODE_DEBUG_INFO)
			reader->source_offset = reader->offset;
		reader->offset += record.size;
	}
	return true;
}
