#include "common/arch/arm64/go.h"

#include "common/arch/arm64/registers.h"
#include "common/arch/arm64/rules.h"

enum { WORD = 8, INSTRUCTION_SIZE = 4, SCRATCH = 27, GOROUTINE = 28 };

/* Go has the return address at the bottom of a frame, and the frame pointer just below that. */
static UnwindRule rule_at_depth(int32_t depth)
{
	UnwindRule rule = arm64_first_rule();

	rule.cfa.offset = depth;
	if (depth) {
		rule.registers[REGISTER_IP] = formula_saved_at(REGISTER_SP, 0);
		rule.registers[REGISTER_FP] = formula_saved_at(REGISTER_SP, -WORD);
	}
	/* The kernel's shortcuts take only this form, which does not reach far. */
	if (depth && depth < INT16_MAX - WORD) {
		rule.registers[REGISTER_IP] = formula_saved_at(BASE_CFA, -depth);
		rule.registers[REGISTER_FP] = formula_saved_at(BASE_CFA, -depth - WORD);
	}
	return rule;
}

static UnwindRule rule_of(GoFrameKind kind, int32_t depth)
{
	UnwindRule rule = rule_at_depth(depth);

	if (kind == GO_FRAME_INJECTED) {
		/* The handler has pushed the link register. */
		rule.kind = RULE_SIGNAL;
		rule.cfa.offset += 2 * WORD;
		rule.registers[REGISTER_LINK] = formula_saved_at(BASE_CFA, -2 * WORD);
		if (depth) {
			rule.registers[REGISTER_IP] = formula_saved_at(REGISTER_SP, 0);
			rule.registers[REGISTER_FP] = formula_saved_at(REGISTER_SP, -WORD);
		}
	} else if (kind == GO_FRAME_DISPLACED && depth) {
		rule.kind = RULE_STACK_SWITCH;
		rule.cfa = (Formula){ .base = REGISTER_FP, .offset = depth + WORD };
	} else if (kind != GO_FRAME_PLAIN) {
		/* A switch loads the frame pointer too. */
		rule.kind = RULE_OTHER_STACK;
	}
	return rule;
}

typedef struct {
	uint8_t data;
	uint8_t base;
	uint32_t offset;
} Access;

enum { LOAD_WORD = 0x3e5, STORE_WORD = 0x3e4 };

/* Whether it loads or stores a word at an unsigned offset from a register. */
static bool is_access(uint32_t instruction, uint32_t opcode, Access *access)
{
	*access = (Access){ instruction & 31, instruction >> 5 & 31,
		            (instruction >> 10 & 0xfff) * WORD };
	return instruction >> 22 == opcode;
}

/* It loads the goroutine's thread, and then that one's three goroutines. The program's is last. */
static bool read_system_stack(Cursor code, GoOffsets *offsets)
{
	uint8_t thread = NO_REGISTER;
	Access load;

	for (int count = 0; cursor_remaining(&code) >= INSTRUCTION_SIZE;) {
		if (!is_access(cursor_u32(&code), LOAD_WORD, &load))
			continue;
		if (load.base == GOROUTINE && !count) {
			thread = load.data;
			offsets->goroutine_thread = load.offset;
		} else if (load.base == thread && ++count == 3) {
			offsets->thread_goroutine = load.offset;
			return offsets->goroutine_thread && load.offset;
		}
	}
	return false;
}

/* Its only store so far into an object is that of the labels. */
static bool read_set_labels(Cursor code, GoOffsets *offsets)
{
	enum { FAR = 128 };
	Access store;

	while (cursor_remaining(&code) >= INSTRUCTION_SIZE) {
		if (!is_access(cursor_u32(&code), STORE_WORD, &store) || store.offset < FAR ||
		    store.base == REGISTER_SP)
			continue;
		if (offsets->goroutine_labels && offsets->goroutine_labels != store.offset)
			return false;
		offsets->goroutine_labels = store.offset;
	}
	return offsets->goroutine_labels;
}

static bool is_page_address(uint32_t instruction)
{
	return (instruction & 0x9f000000) == 0x90000000; /* adrp */
}

static bool is_addition(uint32_t instruction)
{
	return instruction >> 22 == 0x244;
}

/* What an instruction at `address` leaves in that register, if it builds a number there. */
static uint64_t build_number(uint32_t instruction, uint64_t address, uint8_t target,
                             uint64_t number)
{
	uint64_t shift = (instruction >> 21 & 3) * 16, part = (uint64_t)(instruction >> 5 & 0xffff);
	int64_t pages =
		(int32_t)((instruction & 0xffffe0) << 8 | (instruction >> 29 & 3) << 11) >> 11;

	if ((instruction & 31) != target)
		return number;
	if (is_page_address(instruction))
		return (address & ~0xfffULL) + ((uint64_t)pages << 12);
	if (is_addition(instruction))
		return number + (instruction >> 10 & 0xfff);
	if (instruction >> 23 == 0x1a5) /* movz */
		return part << shift;
	if (instruction >> 23 == 0x1e5) /* movk */
		return (number & ~(0xffffULL << shift)) | part << shift;
	return number;
}

/* It tests runtime.iscgo, and then stores the goroutine at an offset from the thread pointer. */
static bool read_save_goroutine(GoSample sample, GoOffsets *offsets)
{
	const uint32_t byte_load_mask = 0xff0003e0, byte_load = 0x39000000 | SCRATCH << 5;
	const uint32_t store_goroutine = 0xf83b681c; /* str x28, [x0, x27] */
	Cursor code = sample.bytes;
	uint64_t number = 0;
	Access load;

	while (cursor_remaining(&code) >= INSTRUCTION_SIZE) {
		uint64_t address = sample.address + code.position;
		uint32_t instruction = cursor_u32(&code);

		if (instruction == store_goroutine) {
			offsets->goroutine = offsets->goroutine_slot ? 0 : (int64_t)number;
			return offsets->cgo_flag && number;
		}
		if ((instruction & byte_load_mask) == byte_load)
			offsets->cgo_flag = number + (instruction >> 10 & 0xfff);
		else if (is_access(instruction, LOAD_WORD, &load) && load.base == SCRATCH)
			offsets->goroutine_slot = number + load.offset;
		number = build_number(instruction, address, SCRATCH, number);
	}
	return false;
}

static bool read_offsets(const GoSamples *samples, GoOffsets *offsets)
{
	*offsets = (GoOffsets){ 0 };
	return read_system_stack(samples->system_stack.bytes, offsets) &&
	       read_save_goroutine(samples->save_goroutine, offsets) &&
	       (!samples->set_labels.bytes.size ||
	        read_set_labels(samples->set_labels.bytes, offsets));
}

/* Completes the access if it is a move by that register: at an offset, ordered, or of a pair. */
static void read_move(uint32_t instruction, uint8_t base, GoAccess *access)
{
	bool has_offset = (instruction & 0x3f800000) == 0x39000000;
	bool is_ordered = (instruction & 0x3fbffc00) == 0x089ffc00;
	bool is_pair = (instruction & 0xffbf8000) == 0xa9000000;

	if ((instruction >> 5 & 31) != base || (!has_offset && !is_ordered && !is_pair))
		return;
	access->use = instruction >> 22 & 1 ? GO_LOADS : GO_STORES;
	access->size = is_pair ? 2 * WORD : 1 << (instruction >> 30);
	if (has_offset)
		access->address += (uint64_t)(instruction >> 10 & 0xfff) * access->size;
}

/* An adrp gives the page, and an add or the move itself the rest. */
static bool next_access(GoSample *sample, GoAccess *access)
{
	while (cursor_remaining(&sample->bytes) >= INSTRUCTION_SIZE) {
		uint64_t address = sample->address + sample->bytes.position;
		uint32_t instruction = cursor_u32(&sample->bytes);
		uint8_t target = instruction & 31;

		if (!is_page_address(instruction))
			continue;
		Cursor ahead = sample->bytes;
		uint32_t next = cursor_u32(&ahead);

		*access = (GoAccess){ build_number(instruction, address, target, 0), GO_POINTS, 0 };
		if (is_addition(next)) {
			access->address = build_number(next, address, target, access->address);
			next = cursor_u32(&ahead);
		}
		read_move(next, target, access);
		return true;
	}
	return false;
}

const GoArch arm64_go = {
	.quantum = INSTRUCTION_SIZE,
	.goroutine_register = GOROUTINE,
	.scratch_register = 27,
	.callback_size = 6 * WORD,
	.entry_names = (const char *const[]){ "_rt0_arm64_linux", NULL },
	.signal_return_names = (const char *const[]){ NULL }, /* the vDSO has it */
	.rule = rule_of,
	.read_offsets = read_offsets,
	.next_access = next_access,
};
