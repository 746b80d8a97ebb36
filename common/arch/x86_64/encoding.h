/* Takes an instruction apart: its size, its opcode and its operands. */
#pragma once

#include "common/arch/limits.h"
#include "common/arch/x86_64/registers.h"
#include "common/base/cursor.h"

enum { ESCAPED = 0x100, OTHER_MAP = 0x200 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/* Registers as instructions number them. */
enum {
	CODE_BX = 3,
	CODE_SP = 4,
	CODE_BP = 5,
	CODE_R10 = 10,
	CODE_R13 = 13,
	CODE_IP = 16,
	CODE_OTHER
};

static inline uint8_t dwarf_number(uint8_t code)
{
	static const uint8_t first[] = { REGISTER_AX, REGISTER_CX, REGISTER_DX, REGISTER_BX,
		                         REGISTER_SP, REGISTER_BP, REGISTER_SI, REGISTER_DI };

	return code < sizeof first ? first[code] : code < CODE_IP ? code : NO_REGISTER;
}

typedef struct {
	unsigned opcode; /* with ESCAPED after 0F; OTHER_MAP for all that cannot matter here */
	uint8_t size;
	uint8_t rex;
	bool is_16_bit;
	uint8_t extension; /* the middle of ModRM */
	uint8_t reg;
	uint8_t operand; /* a register, or the base of a plain memory operand */
	bool in_memory;
	int64_t displacement;
	int64_t immediate;
} Encoding;

/* False if it is no instruction. */
bool encoding_read(Cursor code, Encoding *encoding);

/* The register of a push, a pop and the like. */
static inline uint8_t encoding_register_in_opcode(const Encoding *encoding)
{
	return (encoding->opcode & 7) | (encoding->rex & REX_B ? 8 : 0);
}
