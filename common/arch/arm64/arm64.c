/* The Arch of arm64. */
#include <elf.h>
#include <glib.h>

#include "common/arch/arm64/beam.h"
#include "common/arch/arm64/decode.h"
#include "common/arch/arm64/effect.h"
#include "common/arch/arm64/frameless.h"
#include "common/arch/arm64/go.h"
#include "common/arch/arm64/probing.h"
#include "common/arch/arm64/registers.h"
#include "common/arch/arm64/rules.h"
#include "common/arch/arm64/shapes.h"
#include "common/arch/arm64/v8.h"

G_STATIC_ASSERT((int)REGISTER_COUNT <= (int)MAX_REGISTERS);

/* No page is presumed: the rules of its machine code also know when a leaf has no frame. */
static bool prologues_are_framed(G_GNUC_UNUSED Cursor page, G_GNUC_UNUSED PrologueSearch *search)
{
	return false;
}

/*
 * Older kernels emulate the load of a literal with a plain read of user memory, which faults in the
 * kernel. They refuse the others, but in silence if the file is not yet mapped.
 */
static bool can_be_probed(Cursor cursor)
{
	uint32_t code = cursor_u32(&cursor);
	bool loads_literal = (code & 0x3b000000) == 0x18000000;
	bool is_exclusive = (code & 0x3f800000) == 0x08000000;
	bool traps = code >> 24 == 0xd4;
	bool sets_system_register = code >> 20 == 0xd51 || (code & 0xfff8f01f) == 0xd500401f;

	return !cursor.failed && !loads_literal && !is_exclusive && !traps && !sets_system_register;
}

static const uint8_t perf_registers[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
	                                  11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
	                                  22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 };

/* Only additions and logic with a constant can name it as their result. */
static StackWrite stack_write(Cursor code)
{
	uint32_t word = cursor_u32(&code), source = word >> 5 & 31;

	if ((word & 31) != REGISTER_SP)
		return SP_KEPT;
	if ((word & 0xbf800000) == 0x91000000)
		return source == REGISTER_SP && word >> 10 & 0xfff ? SP_MOVED : SP_LOADED;
	return (word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000 ? SP_LOADED
	                                                                              : SP_KEPT;
}

const Arch arch_arm64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,

	.register_count = REGISTER_COUNT,
	.sp = REGISTER_SP,
	.fp = REGISTER_FP,
	.ip = REGISTER_IP,
	.spare = REGISTER_SPARE,
	.link = REGISTER_LINK,
	.return_column = REGISTER_LINK,
	.callee_saved = 0x7ff << 19,
	.perf_registers = perf_registers,
	.perf_register_count = G_N_ELEMENTS(perf_registers),

	.first_rule = arm64_first_rule,
	.frame_pointer_rule = arm64_frame_pointer_rule,
	.frameless_cfa = frameless_cfa,

	.decode = arm64_decode,
	.stack_write = stack_write,
	.effect = arm64_effect,
	.find_call_ends = arm64_find_call_ends,
	.can_be_probed = can_be_probed,
	.find_shapes = arm64_find_shapes,
	.find_v8_shapes = arm64_find_v8_shapes,
	.shape_rule = arm64_shape_rule,
	.prologues_are_framed = prologues_are_framed,

	.stub_slot = arm64_stub_slot,

	.probing = &arm64_probing,
	.go = &arm64_go,
	.v8 = &arm64_v8,
	.beam = &arm64_beam,
};
