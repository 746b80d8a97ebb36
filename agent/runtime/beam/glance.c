#include "agent/runtime/beam/glance.h"

enum {
	WORD = sizeof(uint64_t),
	MAX_RECORD_SIZE = 2048,
	PID_TAG_MASK = 15,
	PID_TAG = 3,

	STATE_FREE = 1 << 10,
	STATE_SUSPENDED = 1 << 16,
	/* Each for its code, for its signals and collections, and for those on a dirty scheduler.
	 */
	STATE_ACTIVE = 1 << 13 | 1 << 20 | 1 << 28,
	STATE_RUNNING = 1 << 15 | 1 << 21 | 1 << 29 | 1 << 30 | BEAM_STATE_COLLECTING,
	STATE_ENDING = STATE_FREE | BEAM_STATE_EXITING,
};

static uint64_t field(Cursor record, size_t offset, size_t size)
{
	cursor_seek(&record, offset);
	return cursor_uint(&record, size);
}

/* Up to the state. It has the count of reductions, and not the messages that are arriving. */
BeamPart beam_glance_record(const BeamReader *reader, const BeamGlance *glance)
{
	size_t size = (reader->emulator->layout.process.state / WORD + 1) * (size_t)WORD;

	return beam_part(glance->address, glance->address ? MIN(size, MAX_RECORD_SIZE) : 0);
}

BeamPart beam_glance_state(const BeamReader *reader, const BeamGlance *glance)
{
	return beam_part(glance->address + (reader->emulator->layout.process.state & -WORD), WORD);
}

bool beam_glance_is_at_rest(const BeamReader *reader, Cursor state)
{
	return state.size &&
	       !(field(state, reader->emulator->layout.process.state % WORD, sizeof(uint32_t)) &
	         (STATE_RUNNING | STATE_ENDING));
}

/* No step waits for a multiplication, as this is most of the work for a million processes. */
static uint64_t digest_of(Cursor record)
{
	uint64_t digest = 0, word;

	for (size_t at = 0; at + WORD < record.size; at += WORD) {
		memcpy(&word, record.data + at, WORD);
		digest = (digest << 7 | digest >> 57) + word * 0x9e3779b97f4a7c15ULL;
	}
	return mix_hash(digest, digest >> 29);
}

static TaskState state_of(uint32_t state)
{
	if (state & STATE_RUNNING)
		return TASK_RUNNING;
	return state & STATE_ACTIVE && !(state & STATE_SUSPENDED) ? TASK_RUNNABLE : TASK_SLEEP;
}

void beam_glance_renew(const BeamReader *reader, BeamGlance *glance, Cursor record)
{
	const struct beam_process_fields *fields = &reader->emulator->layout.process;
	uint32_t state = field(record, fields->state, sizeof state);
	uint64_t pid = field(record, 0, WORD);

	*glance = (BeamGlance){ glance->slot, glance->is_empty, .address = glance->address };
	if ((pid & PID_TAG_MASK) != PID_TAG || state & STATE_ENDING)
		return;
	glance->pid = pid;
	glance->state = state_of(state);
	glance->registration = field(record, fields->registration, WORD);
	glance->resume = field(record, fields->resume, WORD);
	glance->current = field(record, fields->current, WORD);
	glance->stack = (struct beam_range){ field(record, fields->stack_top, WORD),
		                             field(record, fields->heap + WORD, WORD) };
	glance->digest = digest_of(record);
}

void beam_glances_read(BeamReader *reader, BeamGlance *glances, size_t count, GByteArray *buffer)
{
	BeamPart parts[BEAM_GLANCES_AT_ONCE];

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		parts[i] = beam_part(
			reader->emulator->table.slots + (uint64_t)glances[i].slot * WORD, WORD);
	beam_gather_near(&reader->memory, parts, count, buffer);
	for (size_t i = 0; i < count; i++) {
		glances[i].address = cursor_u64(&parts[i].bytes);
		glances[i].is_empty = !glances[i].address;
		parts[i] = beam_glance_record(reader, &glances[i]);
	}
	beam_gather_near(&reader->memory, parts, count, buffer);
	for (size_t i = 0; i < count; i++)
		beam_glance_renew(reader, &glances[i], parts[i].bytes);
}
