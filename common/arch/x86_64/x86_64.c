/* The Arch of x86-64. */
#include <elf.h>

#include "common/arch/x86_64/beam.h"
#include "common/arch/x86_64/decode.h"
#include "common/arch/x86_64/effect.h"
#include "common/arch/x86_64/flow.h"
#include "common/arch/x86_64/frameless.h"
#include "common/arch/x86_64/go.h"
#include "common/arch/x86_64/probing.h"
#include "common/arch/x86_64/prologues.h"
#include "common/arch/x86_64/registers.h"
#include "common/arch/x86_64/rules.h"
#include "common/arch/x86_64/v8.h"

G_STATIC_ASSERT((int)REGISTER_COUNT <= (int)MAX_REGISTERS);

enum { MAX_CLONE_STUB_SIZE = 16, STUB_SIZE = 16 };

static StepKind step_kind(Operation operation)
{
	switch (operation) {
	case OP_INVALID:
		return STEP_INVALID;
	case OP_PLAIN:
	case OP_PADDING:
	case OP_HOLD_SP:
		return STEP_PLAIN;
	case OP_CALL:
		return STEP_CALL;
	case OP_BRANCH:
		return STEP_BRANCH;
	case OP_JUMP:
		return STEP_JUMP;
	case OP_INDIRECT_CALL:
	case OP_INDIRECT_JUMP:
	case OP_RETURN:
	case OP_TRAP:
		return STEP_AWAY;
	default:
		return STEP_OTHER;
	}
}

static FrameSign frame_sign(const Instruction *instruction)
{
	switch (instruction->operation) {
	case OP_PUSH:
		return instruction->reg == REGISTER_BP ? FRAME_ABSENT : FRAME_UNTOLD;
	case OP_POP:
		return instruction->reg == REGISTER_BP ? FRAME_PRESENT : FRAME_UNTOLD;
	case OP_BP_FROM_SP:
	case OP_RETURN:
		return FRAME_ABSENT;
	case OP_SP_FROM_BP:
	case OP_LEAVE:
		return FRAME_PRESENT;
	case OP_CALL:
	case OP_INDIRECT_CALL:
		return FRAME_PRESENT_IF_KEPT;
	case OP_LOSE_SP: /* the end of a frame that GCC has realigned */
		return (instruction->reg == REGISTER_R10 && instruction->value == -8) ||
		                       (instruction->reg == REGISTER_R13 &&
		                        instruction->value == -16)
		               ? FRAME_ABSENT
		               : FRAME_UNTOLD;
	default:
		return FRAME_UNTOLD;
	}
}

static CodeStep decode(Cursor code, uint64_t address)
{
	Instruction instruction = instruction_decode(code);

	return (CodeStep){ step_kind(instruction.operation), instruction.size,
		           address + instruction.size + instruction.value,
		           frame_sign(&instruction) };
}

static StackWrite stack_write(Cursor code)
{
	Operation operation = instruction_decode(code).operation;

	if (operation == OP_MOVE_SP || operation == OP_SP_FROM_BP || operation == OP_LEAVE)
		return SP_MOVED;
	return operation == OP_LOSE_SP ? SP_LOADED : SP_KEPT;
}

static void set_shapes(FrameShape *shapes, size_t count, FrameShape shape)
{
	for (size_t i = 0; i < count; i++)
		shapes[i] = shape;
}

static bool is_only_padding(Cursor code)
{
	for (Instruction next; (next = instruction_decode(code)).operation == OP_PADDING;)
		cursor_bytes(&code, next.size);
	return !cursor_remaining(&code);
}

static FrameShape *find_shapes(Cursor code, uint64_t entry)
{
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	static const uint8_t signal_return[] = { 0x48, 0xc7, 0xc0, 0x0f, 0x00,
		                                 0x00, 0x00, 0x0f, 0x05 };
	FrameShape *shapes = flow_find_shapes(code, entry);
	const uint8_t *start = code.data, *end = start + code.size;

	/* glibc ends the information of clone and clone3 just before the system call. */
	if (code.size >= 2 && code.size <= MAX_CLONE_STUB_SIZE && !memcmp(start, "\x0f\x05", 2))
		set_shapes(shapes, code.size, (FrameShape){ .kind = SHAPE_CALLED, .sp = 8 });
	/* Padding between two functions runs only when the first falls into the second. */
	if (is_only_padding(code))
		set_shapes(shapes, code.size, (FrameShape){ .kind = SHAPE_CALLED, .sp = 8 });
	/* A handler returns here, and a return address is looked up one byte earlier. */
	for (const uint8_t *found = start;
	     (found = memmem(found, end - found, signal_return, sizeof signal_return)); found++) {
		size_t before = found > start;

		set_shapes(shapes + (found - start) - before, before + sizeof signal_return,
		           (FrameShape){ .kind = SHAPE_SIGNAL });
	}
	return shapes;
}

/* Linkers put different instructions before `jmp *slot(%rip)`. */
static uint64_t stub_slot(Cursor *stubs, uint64_t address)
{
	enum { JUMP = 0x25ff, JUMP_SIZE = 6 };
	Cursor stub = cursor_slice(stubs, STUB_SIZE);

	for (size_t at = 0; at + JUMP_SIZE <= STUB_SIZE; at++) {
		cursor_seek(&stub, at);
		if (cursor_u16(&stub) == JUMP)
			return address + at + JUMP_SIZE + (int32_t)cursor_u32(&stub);
	}
	return 0;
}

/* clang-format off */
static const uint8_t perf_registers[] = {
	0, 3, 2, 1, 4, 5, 6, 7, 16,                         /* ax to sp, and ip */
	NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER, /* the flags, and the segments */
	NO_REGISTER, NO_REGISTER, NO_REGISTER,
	8, 9, 10, 11, 12, 13, 14, 15,
};
/* clang-format on */

const Arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,

	.register_count = REGISTER_COUNT,
	.sp = REGISTER_SP,
	.fp = REGISTER_FP,
	.ip = REGISTER_IP,
	.spare = REGISTER_SPARE,
	.link = NO_REGISTER,
	.return_column = REGISTER_IP,
	.callee_saved = 1 << REGISTER_BX | 1 << REGISTER_BP | 0xf << 12,
	.perf_registers = perf_registers,
	.perf_register_count = G_N_ELEMENTS(perf_registers),

	.first_rule = x86_64_first_rule,
	.frame_pointer_rule = x86_64_frame_pointer_rule,
	.frameless_cfa = frameless_cfa,

	.decode = decode,
	.stack_write = stack_write,
	.effect = x86_64_effect,
	.find_call_ends = x86_64_find_call_ends,
	.find_shapes = find_shapes,
	.find_v8_shapes = v8_find_shapes,
	.shape_rule = x86_64_shape_rule,
	.prologues_are_framed = prologues_are_framed,

	.stub_slot = stub_slot,

	.probing = &x86_64_probing,
	.go = &x86_64_go,
	.beam = &x86_64_beam,
	.v8 = &x86_64_v8,
};
