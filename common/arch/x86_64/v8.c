#include "common/arch/x86_64/v8.h"

#include "common/arch/x86_64/decode.h"
#include "common/arch/x86_64/registers.h"

enum { FUNCTION_ALIGNMENT = 32, PADDING = 0xcc, MAX_FRAMELESS_INSTRUCTIONS = 1024 };

typedef struct {
	Cursor code;
	FrameShape *shapes;
	GArray *pending; /* of size_t */
	GArray *marked;
} Search;

static void add_pending(Search *search, size_t position)
{
	if (position < search->code.size)
		g_array_append_val(search->pending, position);
}

static void mark(Search *search, size_t position)
{
	search->shapes[position] = (FrameShape){ .kind = SHAPE_CALLED, .sp = 8 };
	g_array_append_val(search->marked, position);
}

/* False if the instruction shows that there is a frame after all. */
static bool follow(Search *search, size_t position)
{
	Cursor code = search->code;

	cursor_seek(&code, position);
	Instruction instruction = instruction_decode(cursor_slice(&code, cursor_remaining(&code)));
	size_t next = position + instruction.size;

	/*
	 * Only the first byte, because a return address is looked up in the last byte of its call.
	 */
	switch (instruction.operation) {
	case OP_PLAIN:
	case OP_PADDING:
	case OP_STORE:
	case OP_HOLD_SP:
	case OP_TAKE_ADDRESS:
		add_pending(search, next);
		break;
	case OP_BRANCH:
		add_pending(search, next);
		G_GNUC_FALLTHROUGH;
	case OP_JUMP:
		add_pending(search, next + instruction.value);
		break;
	case OP_INVALID:
	case OP_SP_FROM_BP:
	case OP_LEAVE:
		return false;
	case OP_CALL:
	case OP_INDIRECT_CALL:
		return true;
	default:
		break;
	}
	mark(search, position);
	return instruction.operation != OP_POP || instruction.reg != REGISTER_BP;
}

/* Marks what is reached from `start` before the stack pointer moves. */
static void mark_frameless_code(Search *search, size_t start)
{
	bool holds = true;

	g_array_set_size(search->pending, 0);
	g_array_set_size(search->marked, 0);
	add_pending(search, start);
	for (guint i = 0; holds && i < MIN(search->pending->len, MAX_FRAMELESS_INSTRUCTIONS); i++) {
		size_t position = g_array_index(search->pending, size_t, i);

		holds = search->shapes[position].kind == SHAPE_CALLED || follow(search, position);
	}
	for (guint i = 0; !holds && i < search->marked->len; i++)
		search->shapes[g_array_index(search->marked, size_t, i)] = (FrameShape){ 0 };
}

/* mov %rbp, %rsp; pop %rbp */
static bool leaves_frame(uint32_t last_bytes)
{
	return last_bytes == 0x488be55d || last_bytes == 0x4889ec5d;
}

FrameShape *v8_find_shapes(Cursor code, uint64_t address)
{
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(size_t));
	g_autoptr(GArray) marked = g_array_new(FALSE, FALSE, sizeof(size_t));
	Search search = { code, g_new0(FrameShape, code.size), pending, marked };
	uint32_t last_bytes = 0;

	for (size_t position = 1; position < code.size; position++) {
		last_bytes = last_bytes << 8 | cursor_u8(&code);
		if (leaves_frame(last_bytes) || ((address + position) % FUNCTION_ALIGNMENT == 0 &&
		                                 (uint8_t)last_bytes == PADDING))
			mark_frameless_code(&search, position);
	}
	return search.shapes;
}
