#include "agent/runtime/go/goroutine.h"

/* In a goroutine's record. The status moves with the release, and the last three with it. */
enum {
	AT_STACK = 0,
	AT_SAVED = 56, /* its stack pointer, its address in the code, and the record's own */
	ID_PAST_STATUS = 8,
	REASON_PAST_STATUS = 32,
	TURNS_PAST_STATUS = 40,
	RECORD_SIZE = 384, /* that is read. Every release has more, and its labels in this part */
};

enum { STATUS_OFFSET = 144, SYSCALL_FP_MINOR = 23, WORD = sizeof(uint64_t) };

enum {
	STATUS_RUNNABLE = 1,
	STATUS_RUNNING = 2,
	STATUS_SYSCALL = 3,
	STATUS_WAITING = 4,
	STATUS_GROWING = 8,
	STATUS_PREEMPTED = 9,
	STATUS_LEAKED = 10,
	STATUS_IS_SCANNED = 0x1000,
};

enum { MAX_LENGTH = 1 << 28, COPY_SLACK = 256 };

GoReader go_reader_of(const GoProgram *program, pid_t pid)
{
	const GoBuild *build = program->build;
	GoReader reader = { program, go_program_layout(program), .memory = process_memory_of(pid) };
	/* The list may move as it grows. A length that is read first is within either. */
	struct iovec pieces[] = { { (void *)(build->list_length + program->bias), WORD },
		                  { (void *)(build->list + program->bias), WORD } };
	uint64_t words[G_N_ELEMENTS(pieces)];

	reader.status_offset = STATUS_OFFSET;
	if (build->minor_version >= SYSCALL_FP_MINOR &&
	    build->minor_version < GO_SHORTER_STATE_MINOR)
		reader.status_offset += WORD;
	process_memory_gather(&reader.memory, pieces, G_N_ELEMENTS(pieces), words);
	reader.length = words[0] <= MAX_LENGTH ? words[0] : 0;
	reader.list = words[1];
	return reader;
}

bool go_reader_find(GoReader *reader, uint32_t first, size_t count, uint64_t *addresses)
{
	return process_memory_read(&reader->memory, reader->list + (uint64_t)first * WORD,
	                           addresses, count * WORD);
}

static uint64_t word_at(const uint8_t *record, size_t offset)
{
	Cursor cursor = cursor_over(record, RECORD_SIZE);

	cursor_seek(&cursor, offset);
	return cursor_u64(&cursor);
}

static GoStatus status_of(uint32_t status, bool has_thread)
{
	switch (status & ~STATUS_IS_SCANNED) {
	case STATUS_RUNNABLE:
	case STATUS_PREEMPTED:
		return has_thread ? GO_ON_THREAD : GO_RUNNABLE;
	/* One that works for the collector is said to wait, so that its stack may be scanned. */
	case STATUS_WAITING:
	case STATUS_LEAKED:
		return has_thread ? GO_ON_THREAD : GO_WAITING;
	case STATUS_RUNNING:
	case STATUS_SYSCALL:
	case STATUS_GROWING:
		return GO_ON_THREAD;
	default:
		return GO_DEAD;
	}
}

/* The addresses of code in the rest of the record tell its function, and who has started it. */
static uint64_t kind_of(const GoReader *reader, const uint8_t *record, const Goroutine *goroutine)
{
	const Mapping *code = reader->program->mapping;
	uint64_t hash = mix_hash(goroutine->status, goroutine->top - goroutine->sp);

	hash = mix_hash(hash, (uint8_t)word_at(record, reader->status_offset + REASON_PAST_STATUS));
	for (size_t at = reader->status_offset + TURNS_PAST_STATUS; at < RECORD_SIZE; at += WORD)
		if (word_at(record, at) - code->start < code->end - code->start)
			hash = mix_hash(hash, word_at(record, at));
	return hash;
}

/* What does not point to itself is no goroutine. */
static Goroutine parse(const GoReader *reader, uint64_t address, const uint8_t *record)
{
	const struct go_layout *layout = &reader->layout;
	Goroutine goroutine = { .address = address };

	if (word_at(record, AT_SAVED + 2 * WORD) != address)
		return goroutine;
	goroutine.status = status_of((uint32_t)word_at(record, reader->status_offset),
	                             word_at(record, layout->goroutine_thread));
	goroutine.id = word_at(record, reader->status_offset + ID_PAST_STATUS);
	goroutine.turns = word_at(record, reader->status_offset + TURNS_PAST_STATUS);
	goroutine.labels = layout->goroutine_labels ? word_at(record, layout->goroutine_labels) : 0;
	goroutine.kind = goroutine.status;
	if (!goroutine_is_parked(&goroutine))
		return goroutine;
	goroutine.bottom = word_at(record, AT_STACK);
	goroutine.top = word_at(record, AT_STACK + WORD);
	goroutine.sp = word_at(record, AT_SAVED);
	goroutine.ip = word_at(record, AT_SAVED + WORD);
	goroutine.link = word_at(record, layout->goroutine_saved_fp - WORD);
	goroutine.kind = kind_of(reader, record, &goroutine);
	return goroutine;
}

void go_reader_glance(GoReader *reader, const uint64_t *addresses, size_t count, Goroutine *out)
{
	enum { MAX_GAP = 128 };
	struct iovec pieces[GO_MAX_GLANCES] = { 0 };
	uint8_t bytes[GO_MAX_GLANCES * (RECORD_SIZE + MAX_GAP)];
	size_t starts[GO_MAX_GLANCES], piece_count = 0, size = 0;

	/* Those that were made together lie together, and each piece costs more than its bytes. */
	for (size_t i = 0; i < count; i++) {
		uint64_t gap = i ? addresses[i] - addresses[i - 1] - RECORD_SIZE : UINT64_MAX;

		if (gap > MAX_GAP) {
			pieces[piece_count++] = (struct iovec){ (void *)addresses[i], 0 };
			gap = 0;
		}
		pieces[piece_count - 1].iov_len += gap + RECORD_SIZE;
		starts[i] = size + gap;
		size += gap + RECORD_SIZE;
	}
	process_memory_gather(&reader->memory, pieces, piece_count, bytes);
	for (size_t i = 0; i < count; i++)
		out[i] = parse(reader, addresses[i], bytes + starts[i]);
}

/* With some room for a wait that is a little deeper. Empty if its saved state makes no sense. */
static struct iovec part_to_copy(const Goroutine *goroutine)
{
	if (goroutine->sp < goroutine->bottom || goroutine->sp >= goroutine->top)
		return (struct iovec){ 0 };
	uint64_t start = goroutine->sp - MIN(goroutine->sp - goroutine->bottom, COPY_SLACK);

	return (struct iovec){ (void *)start, MIN(goroutine->top - start, GO_MAX_STACK_COPY) };
}

/*
 * The record and the stack are each read twice, in turn. A goroutine that has run, or whose stack
 * has been moved, has another record. Should its count of turns have come full circle, the equal
 * copies still show that the stack was not being written.
 */
bool go_reader_copy(GoReader *reader, Goroutine *goroutine, GByteArray *buffer, MemoryCopy *stack)
{
	struct iovec record = { (void *)goroutine->address, RECORD_SIZE };
	struct iovec part = part_to_copy(goroutine), pieces[] = { record, part, record, part };
	size_t half = RECORD_SIZE + part.iov_len;
	uint64_t top = goroutine->top;

	g_byte_array_set_size(buffer, 2 * half);
	if (!process_memory_gather(&reader->memory, pieces, G_N_ELEMENTS(pieces), buffer->data)) {
		go_reader_glance(reader, &goroutine->address, 1, goroutine);
		return !goroutine_is_parked(goroutine);
	}
	*goroutine = parse(reader, goroutine->address, buffer->data);
	if (!goroutine_is_parked(goroutine))
		return true;
	Goroutine after = parse(reader, goroutine->address, buffer->data + half);
	uint64_t slack = goroutine->sp - (uint64_t)part.iov_base;

	if (memcmp(goroutine, &after, sizeof after) != 0 || goroutine->top != top ||
	    slack >= part.iov_len)
		return false;
	*stack = (MemoryCopy){ goroutine->sp, buffer->data + RECORD_SIZE + slack,
		               part.iov_len - slack };
	return memcmp(stack->bytes, stack->bytes + half, stack->size) == 0;
}
