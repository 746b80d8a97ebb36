/* Only a thread's outermost frames are examined: they stay while the inner ones come and go. */
#include "agent/runtime/python/discovery_frames.h"

#include "agent/runtime/python/code.h"
#include "agent/runtime/python/discovery_strings.h"

enum {
	WORD = sizeof(uint64_t),
	OUTER_FRAMES = 8,
	TRIES = 8,
	MAX_DEPTH = 4096,
	MAX_FRAME_OFFSET = 120,
	MAX_OWNER = 7, /* the low byte of a pointer is no such number */
	MAX_COPIES = 1 << 16,
};

typedef struct {
	uint64_t address;
	struct python_object head;
	uint64_t code; /* 0 in an entry from C */
} Frame;

typedef struct {
	Witness *witness;
	Frame frames[OUTER_FRAMES]; /* outermost first */
	size_t count;
	size_t link_entry;
} Chain;

typedef bool (*FrameCheck)(const Chain *chain, const Frame *frame, uint64_t offset);

/* Whether a frame may have a pointer at that entry's offset, which no earlier entry has had. */
static bool is_new_frame_word(const Witness *witness, size_t entry)
{
	uint64_t offset = witness->entries[entry];

	return offset <= MAX_FRAME_OFFSET && offset % WORD == 0 &&
	       !witness_find(witness, witness->thread_id_entry + 1, entry, offset);
}

static bool follow(Chain *chain, uint64_t frame, uint64_t previous)
{
	ProcessMemory *memory = chain->witness->reader.memory;
	uint64_t last[OUTER_FRAMES] = { 0 };
	size_t depth = 0;

	while (frame) {
		uint64_t own = last[depth++ % OUTER_FRAMES] = frame;

		if (depth == MAX_DEPTH ||
		    !process_memory_read(memory, own + previous, &frame, WORD) || frame == own)
			return false;
	}
	chain->count = MIN(depth, OUTER_FRAMES);
	for (size_t i = 0; i < chain->count; i++) {
		Frame *outer = &chain->frames[i];

		outer->address = last[(depth - 1 - i) % OUTER_FRAMES];
		process_memory_read(memory, outer->address, &outer->head, MAX_FRAME_OFFSET + WORD);
	}
	return depth > 1;
}

/* Some frames must have code there, and the outermost, as all others, one object that is none. */
static bool take_code(Chain *chain, uint64_t offset)
{
	uint64_t none = python_word(&chain->frames[0].head, offset) & -WORD;
	bool has_code = false;

	for (size_t i = 0; i < chain->count; i++) {
		uint64_t object = python_word(&chain->frames[i].head, offset) & -WORD;
		bool is_code = object && python_is_a(&chain->witness->reader, object, "code");

		if (is_code == (object == none))
			return false;
		chain->frames[i].code = is_code ? object : 0;
		has_code |= is_code;
	}
	return has_code;
}

static bool find_links(Chain *chain, uint64_t innermost)
{
	Witness *witness = chain->witness;
	size_t first = witness->thread_id_entry + 1;

	for (size_t link = first; link < witness->code_entry; link++) {
		if (!is_new_frame_word(witness, link) ||
		    !follow(chain, innermost, witness->entries[link]))
			continue;
		witness->layout->frame_previous = witness->entries[link];
		chain->link_entry = link;
		for (size_t code = first; code < witness->code_entry; code++) {
			witness->layout->frame_code = witness->entries[code];
			if (is_new_frame_word(witness, code) &&
			    take_code(chain, witness->entries[code]))
				return true;
		}
	}
	return false;
}

static bool holds_for_all(const Chain *chain, FrameCheck check, uint64_t offset)
{
	for (size_t i = 0; i < chain->count; i++)
		if (!check(chain, &chain->frames[i], offset))
			return false;
	return true;
}

/* The first entry from that index on that passes in every frame, or 0. */
static size_t find_field(const Chain *chain, size_t from, size_t until, FrameCheck check)
{
	for (size_t i = from; i < MIN(until, PYTHON_TABLE_ENTRIES); i++)
		if (holds_for_all(chain, check, chain->witness->entries[i]))
			return i;
	return 0;
}

/* A frame's size is one of the entries just before its link. Any byte past that is chance. */
static bool is_inside_frame(const Chain *chain, uint64_t offset)
{
	for (size_t i = chain->link_entry - 3; i < chain->link_entry; i++)
		if (offset + WORD < chain->witness->entries[i] &&
		    chain->witness->entries[i] <= MAX_FRAME_OFFSET + WORD)
			return true;
	return false;
}

static bool is_owner(const Chain *chain, const Frame *frame, uint64_t offset)
{
	uint8_t owner = python_field(&frame->head, offset);

	return offset <= MAX_FRAME_OFFSET && is_inside_frame(chain, offset) && owner <= MAX_OWNER &&
	       (owner >= PYTHON_OWNED_BY_C) == !frame->code;
}

static uint64_t copy_of(const Chain *chain, const Frame *frame, uint64_t copies, uint32_t index)
{
	const PythonReader *reader = &chain->witness->reader;
	uint64_t array = python_read_word(reader, frame->code + copies);

	return index < MIN(python_read_word(reader, array), MAX_COPIES)
	               ? python_read_word(reader, array + (index + 1ULL) * WORD)
	               : 0;
}

/* The first of the copies is the code's own. */
static bool is_copies(const Chain *chain, const Frame *frame, uint64_t offset)
{
	uint64_t bytecode = chain->witness->layout->code_bytecode;

	return offset < bytecode &&
	       (!frame->code || copy_of(chain, frame, offset, 0) == frame->code + bytecode);
}

static bool is_instruction(const Chain *chain, const Frame *frame, uint64_t offset)
{
	const struct python_layout *layout = chain->witness->layout;

	if (!frame->code)
		return offset <= MAX_FRAME_OFFSET && offset % WORD == 0;
	uint64_t start = layout->code_copies
	                         ? copy_of(chain, frame, layout->code_copies,
	                                   python_field(&frame->head, layout->frame_copy))
	                         : frame->code + layout->code_bytecode;

	return start && (python_word(&frame->head, offset) - start) / PYTHON_CODE_UNIT_SIZE <
	                        python_read_body(&chain->witness->reader, frame->code, 0);
}

static bool find_instruction(const Chain *chain, size_t owner_entry)
{
	const Witness *witness = chain->witness;
	struct python_layout *layout = witness->layout;
	size_t copies = layout->is_free_threaded
	                        ? find_field(chain, witness->bytecode_entry,
	                                     witness->bytecode_entry + 8, is_copies)
	                        : 0;

	layout->code_copies = copies ? witness->entries[copies] : 0;
	/* The index is mostly 0, like much else, but has always been a frame's last entry. */
	for (size_t copy = witness->code_entry; copy-- > owner_entry;) {
		if (copies && witness->entries[copy] > MAX_FRAME_OFFSET)
			continue;
		layout->frame_copy = copies ? witness->entries[copy] : 0;
		size_t entry = find_field(chain, witness->thread_id_entry + 1, witness->code_entry,
		                          is_instruction);

		layout->frame_instruction = witness->entries[entry];
		if (entry || !copies)
			return entry;
	}
	return false;
}

static bool find_strings(const Chain *chain)
{
	Witness *witness = chain->witness;

	for (size_t i = 0; i < chain->count; i++)
		if (chain->frames[i].code &&
		    python_discover_strings(
			    witness,
			    python_read_word(&witness->reader,
		                             chain->frames[i].code + witness->layout->code_name)))
			return true;
	return false;
}

/* It must read as a sample's would, and its lines must cover its instructions exactly. */
static bool is_readable(const Chain *chain, const Frame *frame, G_GNUC_UNUSED uint64_t offset)
{
	const PythonReader *reader = &chain->witness->reader;
	g_auto(PythonCode) code = { 0 };
	uint32_t tag;

	if (!frame->code)
		return true;
	if (!python_code_read_tag(reader, frame->code, &tag) ||
	    !python_code_read(&code, reader, frame->code, tag))
		return false;
	return python_file_is_of_stub(code.file) ||
	       (uint64_t)python_lines_end(code.lines) ==
	               python_read_body(reader, frame->code, 0) * PYTHON_CODE_UNIT_SIZE;
}

static bool take_chain(const Chain *chain, uint64_t thread)
{
	Witness *witness = chain->witness;
	struct python_layout *layout = witness->layout;
	size_t owner = find_field(chain, chain->link_entry, witness->code_entry, is_owner);

	layout->frame_owner = witness->entries[owner];
	layout->thread_base_frame = 0;
	for (size_t i = witness->interpreter_entry;
	     i < witness->code_entry && !layout->thread_base_frame; i++)
		if (is_near_word(witness->entries[i]) &&
		    python_read_word(&witness->reader, thread + witness->entries[i]) ==
		            chain->frames[0].address)
			layout->thread_base_frame = witness->entries[i];
	return owner && find_instruction(chain, owner) && find_strings(chain) &&
	       python_layout_measure(layout) && holds_for_all(chain, is_readable, 0);
}

/* Only the first entry that leads to frames is sure to be the innermost, so each gets its tries. */
bool python_discover_frames(Witness *witness, uint64_t thread)
{
	Chain chain = { .witness = witness };

	for (size_t i = witness->interpreter_entry + 1; i < witness->thread_id_entry; i++) {
		uint64_t offset = witness->entries[i];

		witness->layout->thread_frame = offset;
		for (int tries = 0; tries < TRIES && is_near_word(offset); tries++)
			if (find_links(&chain, python_read_word(&witness->reader, thread + offset)))
				return take_chain(&chain, thread);
	}
	return false;
}
