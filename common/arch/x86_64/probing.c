#include "common/arch/x86_64/probing.h"

#include "common/arch/x86_64/encoding.h"
#include "common/arch/x86_64/registers.h"

enum { CODE_AX = 0, CODE_DX = 2, NOP = 0x90, LEA = 0x8d };
enum { EXCLUSIVE_OR = 6, COMPARE = 7, PUSH = 6 };

static uint64_t bit_of(uint8_t code)
{
	return code == CODE_SP || code >= CODE_IP ? 0 : UINT64_C(1) << dwarf_number(code);
}

/* Without a REX prefix, the second four are the high bytes of the first. */
static uint64_t bit_of_sized(const Encoding *e, uint8_t code, bool is_byte)
{
	return bit_of(is_byte && !e->rex ? code % 4 : code);
}

static uint64_t operand_bit(const Encoding *e, bool is_byte)
{
	return e->in_memory ? 0 : bit_of_sized(e, e->operand, is_byte);
}

/* The eight basic operations, each in six forms. */
static uint64_t written_by_arithmetic(const Encoding *e, bool is_byte)
{
	unsigned form = e->opcode % 8;

	if (e->opcode / 8 == COMPARE)
		return 0;
	return form < 2 ? operand_bit(e, is_byte)
	                : bit_of_sized(e, form < 4 ? e->reg : CODE_AX, is_byte);
}

static bool writes_nothing(const Encoding *e)
{
	switch (e->opcode) {
	case NOP:
		return !(e->rex & REX_B);
	case ESCAPED | 0x1e: /* endbr64, unless it reads the shadow stack's pointer */
		return e->extension == 7;
	case 0x50 ... 0x57: /* pushes, branches, tests and returns */
	case 0x68:
	case 0x6a:
	case 0x70 ... 0x7f:
	case 0x84 ... 0x85:
	case 0xa8 ... 0xa9:
	case 0xc3:
	case 0xe9:
	case 0xeb:
	case (ESCAPED | 0x80)...(ESCAPED | 0x8f):
	case ESCAPED | 0xa3:
	case ESCAPED | 0x0d: /* hints, and work on vector registers */
	case (ESCAPED | 0x10)...(ESCAPED | 0x18):
	case ESCAPED | 0x1f:
	case (ESCAPED | 0x28)...(ESCAPED | 0x2b):
	case (ESCAPED | 0x2e)...(ESCAPED | 0x2f):
	case (ESCAPED | 0x51)...(ESCAPED | 0x76):
	case ESCAPED | 0x7f:
	case ESCAPED | 0xc6:
	case (ESCAPED | 0xd1)...(ESCAPED | 0xd6):
	case (ESCAPED | 0xd8)...(ESCAPED | 0xf6):
	case (ESCAPED | 0xf8)...(ESCAPED | 0xfe):
		return true;
	default:
		return false;
	}
}

static uint64_t written_by(const Encoding *e)
{
	bool is_byte = e->opcode % 2 == 0; /* where an operation has both sizes */

	switch (e->opcode) {
	case 0x00 ... 0x3f:
		return written_by_arithmetic(e, is_byte);
	case 0x80 ... 0x83:
		return e->extension == COMPARE ? 0 : operand_bit(e, is_byte);
	case 0x88 ... 0x89: /* moves and shifts */
	case 0xc0 ... 0xc1:
	case 0xd0 ... 0xd3:
		return operand_bit(e, is_byte);
	case 0xc6 ... 0xc7:
		return e->extension ? UINT64_MAX : operand_bit(e, is_byte);
	case 0x86 ... 0x87: /* exchanges */
	case (ESCAPED | 0xc0)...(ESCAPED | 0xc1):
		return operand_bit(e, is_byte) | bit_of_sized(e, e->reg, is_byte);
	case 0x8a ... 0x8b:
		return bit_of_sized(e, e->reg, is_byte);
	case (ESCAPED | 0x90)...(ESCAPED | 0x9f):
		return operand_bit(e, true);
	case 0x63:
	case 0x69:
	case 0x6b:
	case LEA:
	case (ESCAPED | 0x2c)...(ESCAPED | 0x2d):
	case (ESCAPED | 0x40)...(ESCAPED | 0x50):
	case ESCAPED | 0xaf:
	case (ESCAPED | 0xb6)...(ESCAPED | 0xb8):
	case (ESCAPED | 0xbc)...(ESCAPED | 0xbf):
	case ESCAPED | 0xd7:
		return bit_of(e->reg);
	case 0x58 ... 0x5f:
	case 0xb8 ... 0xbf:
	case (ESCAPED | 0xc8)...(ESCAPED | 0xcf):
		return bit_of(encoding_register_in_opcode(e));
	case 0xb0 ... 0xb7:
		return bit_of_sized(e, encoding_register_in_opcode(e), true);
	case ESCAPED | 0x7e:
		return operand_bit(e, false);
	case 0x98 ... 0x99:
		return bit_of(is_byte ? CODE_AX : CODE_DX);
	case 0xc9:
		return bit_of(CODE_BP);
	case 0xf6 ... 0xf7: /* test; not and neg; multiplications and divisions */
		return e->extension < 2   ? 0
		       : e->extension < 4 ? operand_bit(e, is_byte)
		                          : bit_of(CODE_AX) | bit_of(CODE_DX);
	case 0xfe ... 0xff:
		return e->extension < 2       ? operand_bit(e, is_byte)
		       : e->extension == PUSH ? 0
		                              : UINT64_MAX;
	default:
		return writes_nothing(e) ? 0 : UINT64_MAX;
	}
}

static bool is_branch(unsigned opcode)
{
	return opcode >> 4 == 0x7 || opcode >> 4 == (ESCAPED | 0x80) >> 4;
}

static bool is_transfer(unsigned opcode)
{
	return is_branch(opcode) || opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb;
}

/* The kernel refuses a lock, the old segments, and 16 bits on what it would emulate. */
static bool may_be_refused(const Encoding *e, Cursor code)
{
	uint8_t byte = cursor_u8(&code);

	while (byte == 0x66 || byte == 0x67 || byte == 0xf2 || byte == 0xf3 || byte >> 1 == 0x32)
		byte = cursor_u8(&code);
	return byte == 0xf0 || (byte & 0xe7) == 0x26 ||
	       (e->is_16_bit && (is_transfer(e->opcode) || e->opcode == NOP));
}

/* Only later kernels emulate the longer nops. */
static bool is_emulated(const Encoding *e)
{
	if (e->opcode >> 3 == 0x50 >> 3)
		return e->size == 1 || (e->size == 2 && e->rex == (0x40 | REX_B));
	return is_transfer(e->opcode) || (e->opcode == NOP && e->size == 1);
}

static ProbeFacts inspect(Cursor code)
{
	Encoding e;

	if (!encoding_read(code, &e))
		return UNKNOWN_INSTRUCTION;
	ProbeFacts facts = { .written = written_by(&e) };
	bool is_known = facts.written != UINT64_MAX;

	facts.writes_zero = (e.opcode | 2) == (EXCLUSIVE_OR << 3 | 3) && !e.in_memory &&
	                    e.reg == e.operand && !e.is_16_bit;
	facts.follows_pointer =
		!is_known || (e.in_memory && e.operand != CODE_SP && e.operand != CODE_IP &&
	                      e.opcode != LEA && e.opcode != (ESCAPED | 0x1f));
	if (!may_be_refused(&e, code))
		facts.handling = is_emulated(&e) ? PROBE_EMULATED
		                 : is_known      ? PROBE_STEPPED
		                                 : PROBE_DOUBTFUL;
	if (is_branch(e.opcode))
		facts.taken = CONDITION_OF_FLAGS | e.opcode % 16;
	return facts;
}

const ProbeArch x86_64_probing = {
	.inspect = inspect,
	.arguments = { REGISTER_DI, REGISTER_SI, REGISTER_DX, REGISTER_CX },
	.result = REGISTER_AX,
	.has_plain_distances = true,
};
