#include "common/arch/arm64/probing.h"

#include "common/arch/arm64/effect.h"
#include "common/arch/arm64/registers.h"

static uint64_t bit_of(uint32_t reg)
{
	return reg == REGISTER_SP ? 0 : UINT64_C(1) << reg;
}

/* b and bl; b.cond; cbz and tbz; br, blr and ret that check no signature. */
static bool is_plain_transfer(uint32_t word)
{
	return (word & 0x7c000000) == 0x14000000 || (word & 0xff000010) == 0x54000000 ||
	       (word & 0x7c000000) == 0x34000000 || (word & 0xff9ffc1f) == 0xd61f0000;
}

/* Of a pair, or of one register by a number or an index: none is atomic. */
static bool is_plain_access(uint32_t word)
{
	return (word & 0x38000000) == 0x28000000 || (word & 0x3b000000) == 0x39000000 ||
	       (word & 0x3b200000) == 0x38000000 || (word & 0x3b200c00) == 0x38200800;
}

static ProbeFacts inspect_access(Cursor code, uint32_t word)
{
	Effect effect = arm64_effect(code);
	ProbeFacts facts = { .follows_pointer = (word >> 5 & 31) != REGISTER_SP,
		             .handling = PROBE_STEPPED };

	for (unsigned i = 0; i < effect.move_count; i++)
		if (effect.moves[i].kind != MOVE_STORE)
			facts.written |= bit_of(effect.moves[i].reg);
	return facts;
}

static ProbeFacts inspect(Cursor code)
{
	Cursor rest = code;
	uint32_t word = cursor_u32(&rest);
	bool takes_address = (word & 0x1f000000) == 0x10000000;
	bool calls = word >> 26 == 0x25 || word >> 21 == 0xd63f0000 >> 21;

	if (is_plain_transfer(word))
		return (ProbeFacts){ .written = calls ? UINT64_MAX : 0,
			             .handling = PROBE_EMULATED };
	if (is_plain_access(word))
		return inspect_access(code, word);
	if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
		return (ProbeFacts){ .written = bit_of(word & 31),
			             .writes_zero = (word & 0x7fffffe0) == 0x52800000,
			             .handling = takes_address ? PROBE_EMULATED : PROBE_STEPPED };
	if (word == 0xd503201f || (word & 0xffffff3f) == 0xd503241f) /* nop and bti */
		return (ProbeFacts){ .handling = PROBE_STEPPED };
	if ((word & 0xffffff1f) == 0xd503231f) /* these sign the return address, or check it */
		return (ProbeFacts){ .written = bit_of(REGISTER_LINK) };
	if (word >> 20 == 0xd53 || (word & 0xbfe0fc00) == 0x0e003c00) /* mrs, umov */
		return (ProbeFacts){ .written = bit_of(word & 31) };
	if ((word & 0xbfe0fc00) == 0x0e000c00 || word >> 5 == 0xd50b7420 >> 5) /* dup, dc zva */
		return (ProbeFacts){ .follows_pointer = true };
	return UNKNOWN_INSTRUCTION;
}

const ProbeArch arm64_probing = { .inspect = inspect, .arguments = { 0, 1, 2, 3 }, .result = 0 };
