#include "common/arch/x86_64/decode.h"

#include "common/arch/x86_64/registers.h"

enum { MAX_INSTRUCTION_SIZE = 15, ESCAPED = 0x100, OTHER_MAP = 0x200 };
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

/*
 * What follows each opcode:
 *   .  nothing   m  ModRM      b  8 bits       B  ModRM, 8 bits      w  16 bits   e  24 bits
 *   d  32 bits   o  64 bits    z  16 or 32     Z  ModRM, 16 or 32    v  16, 32 or 64
 *   g  ModRM, and an operand if it is `test`   p  it is a prefix     x  it is invalid
 */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
				  "mmmmbzxxmmmmbzxx"
				  "mmmmbzpxmmmmbzpx"
				  "mmmmbzpxmmmmbzpx"
				  "pppppppppppppppp"
				  "................"
				  "xxxmppppzZbB...."
				  "bbbbbbbbbbbbbbbb"
				  "BZxBmmmmmmmmmmmm"
				  "..........x....."
				  "oooo....bz......"
				  "bbbbbbbbvvvvvvvv"
				  "BBw.xxBZe.w..bx."
				  "mmmmxxx.mmmmmmmm"
				  "bbbbbbbbddxb...."
				  "p.pp..gg......mm";
static const char escaped_forms[] = "mmmmx.....x.xm.B"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmxxxxmmmmmmmm"
				    "......x.xxxxxxxx"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "BBBBmmm.mmxxmmmm"
				    "dddddddddddddddd"
				    "mmmmmmmmmmmmmmmm"
				    "...mBmxx...mBmmm"
				    "mmmmmmmmmmBmmmmm"
				    "mmBmBBBm........"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm";

typedef struct {
	unsigned opcode; /* with ESCAPED after 0F; OTHER_MAP for all that cannot matter here */
	uint8_t rex;
	bool is_16_bit;
	uint8_t extension; /* the middle of ModRM */
	uint8_t reg;
	uint8_t operand; /* a register, or the base of a plain memory operand */
	bool in_memory;
	int64_t displacement;
	int64_t immediate;
} Encoding;

static int64_t read_signed(Cursor *code, size_t size)
{
	uint64_t sign = UINT64_C(1) << (8 * size - 1);

	return (int64_t)((cursor_uint(code, size) ^ sign) - sign);
}

static char form_in_map(unsigned map, uint8_t opcode)
{
	return (char)(map == 1 ? escaped_forms[opcode] : map == 3 ? 'B' : 'm');
}

/* Reads up to the end of the opcode, and gives the form of what follows. */
static char read_opcode(Cursor *code, Encoding *encoding)
{
	uint8_t byte = cursor_u8(code);

	for (; plain_forms[byte] == 'p' && code->position < MAX_INSTRUCTION_SIZE;
	     byte = cursor_u8(code)) {
		encoding->is_16_bit |= byte == 0x66;
		encoding->rex = (byte & 0xf0) == 0x40 ? byte : 0;
	}
	encoding->opcode = OTHER_MAP;
	if (byte == 0xc5 || byte == 0xc4 || byte == 0x62) { /* VEX and EVEX */
		unsigned map = byte == 0xc5 ? 1 : cursor_u8(code) & 7;

		cursor_bytes(code, byte == 0x62 ? 2 : 1);
		return form_in_map(map, cursor_u8(code));
	}
	if (byte != 0x0f) {
		encoding->opcode = byte;
		return plain_forms[byte];
	}
	byte = cursor_u8(code);
	if (byte == 0x38 || byte == 0x3a)
		return form_in_map(byte == 0x38 ? 2 : 3, cursor_u8(code));
	encoding->opcode = ESCAPED | byte;
	return escaped_forms[byte];
}

static void read_modrm(Cursor *code, Encoding *encoding)
{
	uint8_t byte = cursor_u8(code), mode = byte >> 6, base = byte & 7;
	bool has_sib = mode != 3 && base == CODE_SP, has_index = false;

	if (has_sib) {
		uint8_t sib = cursor_u8(code);

		base = sib & 7;
		has_index = (sib >> 3 & 7) != CODE_SP || encoding->rex & REX_X;
	}
	encoding->extension = byte >> 3 & 7;
	encoding->reg = encoding->extension | (encoding->rex & REX_R ? 8 : 0);
	encoding->in_memory = mode != 3;
	encoding->operand = has_index ? CODE_OTHER : base | (encoding->rex & REX_B ? 8 : 0);
	if (mode == 0 && base == CODE_BP)
		encoding->operand = has_sib ? CODE_OTHER : CODE_IP;
	if (mode == 1 || mode == 2 || (mode == 0 && base == CODE_BP))
		encoding->displacement = read_signed(code, mode == 1 ? 1 : 4);
}

static size_t immediate_size(char form, const Encoding *encoding)
{
	size_t word = encoding->is_16_bit && !(encoding->rex & REX_W) ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'o':
		return 8;
	case 'z':
	case 'Z':
		return word;
	case 'v':
		return encoding->rex & REX_W ? 8 : word;
	case 'g':
		return encoding->extension > 1 ? 0 : encoding->opcode & 1 ? word : 1;
	default:
		return 0;
	}
}

static Instruction with_register(Operation operation, uint8_t code, int64_t value)
{
	uint8_t reg = code == CODE_BX    ? REGISTER_BX
	              : code == CODE_BP  ? REGISTER_BP
	              : code == CODE_R10 ? REGISTER_R10
	              : code == CODE_R13 ? REGISTER_R13
	                                 : REGISTER_COUNT;

	return (Instruction){ .operation = operation, .reg = reg, .value = value };
}

static Instruction with_value(Operation operation, int64_t value)
{
	return with_register(operation, CODE_OTHER, value);
}

static Instruction classify_assignment(uint8_t to, uint8_t from, int64_t offset)
{
	if (to == CODE_SP)
		return with_register(from == CODE_SP   ? OP_MOVE_SP
		                     : from == CODE_BP ? OP_SP_FROM_BP
		                                       : OP_LOSE_SP,
		                     from, offset);
	if (from == CODE_SP && offset > 0 && (to == CODE_R10 || to == CODE_R13))
		return with_register(OP_HOLD_SP, to, offset);
	return with_value(to == CODE_BP && from == CODE_SP ? OP_BP_FROM_SP : OP_PLAIN, offset);
}

/* The instructions on whole registers that can touch sp or bp. */
static Instruction classify_wide(const Encoding *e)
{
	enum { ADD = 0, SUBTRACT = 5, COMPARE = 7 };
	uint8_t direct = e->in_memory ? CODE_OTHER : e->operand;

	switch (e->opcode) {
	case 0x81:
	case 0x83:
		if (direct != CODE_SP || e->extension == COMPARE)
			return with_value(OP_PLAIN, 0);
		if (e->extension == ADD || e->extension == SUBTRACT)
			return with_value(OP_MOVE_SP,
			                  e->extension == ADD ? e->immediate : -e->immediate);
		return with_value(OP_LOSE_SP, 0);
	case 0x89:
		if (e->in_memory && e->operand == CODE_SP)
			return with_register(OP_STORE, e->reg, e->displacement);
		return classify_assignment(direct, e->reg, 0);
	case 0x8b:
		return classify_assignment(e->reg, direct, 0);
	case 0x8d:
		if (e->operand == CODE_IP && e->reg != CODE_SP)
			return with_value(OP_TAKE_ADDRESS, e->displacement);
		return classify_assignment(e->reg, e->operand, e->displacement);
	case 0x01: /* add, and, sub and xchg with a register */
	case 0x21:
	case 0x29:
	case 0x87:
		return classify_assignment(direct, CODE_OTHER, 0);
	case 0x03:
	case 0x23:
	case 0x2b:
		return classify_assignment(e->reg, CODE_OTHER, 0);
	default:
		return with_value(OP_PLAIN, 0);
	}
}

static Operation classify_group_ff(const Encoding *e)
{
	switch (e->extension) {
	case 2:
		return OP_INDIRECT_CALL;
	case 4:
		return e->in_memory && e->operand == CODE_IP ? OP_RETURN : OP_INDIRECT_JUMP;
	case 6:
		return OP_PUSH;
	default:
		return OP_PLAIN;
	}
}

static Instruction classify(const Encoding *e)
{
	uint8_t in_opcode = (e->opcode & 7) | (e->rex & REX_B ? 8 : 0);

	switch (e->opcode) {
	case 0x50 ... 0x57:
		return with_register(OP_PUSH, in_opcode, 0);
	case 0x58 ... 0x5f:
		return with_register(OP_POP, in_opcode, 0);
	case 0x68:
	case 0x6a:
	case 0x9c:
		return with_value(OP_PUSH, 0);
	case 0x8f:
	case 0x9d:
		return with_value(OP_POP, 0);
	case 0x31:
		return with_value(!e->in_memory && e->reg == CODE_BP && e->operand == CODE_BP
		                          ? OP_ZERO_BP
		                          : OP_PLAIN,
		                  0);
	case 0x90:
	case ESCAPED | 0x1f:
		return with_value(OP_PADDING, 0);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case (ESCAPED | 0x80)...(ESCAPED | 0x8f):
		return with_value(OP_BRANCH, e->immediate);
	case 0xe8:
		return with_value(OP_CALL, e->immediate);
	case 0xe9:
	case 0xeb:
		return with_value(OP_JUMP, e->immediate);
	case 0xc3:
		return with_value(OP_RETURN, 0);
	case 0xc8:
		return with_value(OP_LOSE_SP, 0);
	case 0xc9:
		return with_value(OP_LEAVE, 0);
	case 0xcc:
	case 0xf4:
	case ESCAPED | 0x0b:
		return with_value(OP_TRAP, 0);
	case ESCAPED | 0x05:
		return with_value(OP_SYSTEM_CALL, 0);
	case 0xff:
		return with_value(classify_group_ff(e), 0);
	default:
		return e->rex & REX_W ? classify_wide(e) : with_value(OP_PLAIN, 0);
	}
}

Instruction instruction_decode(Cursor code)
{
	Cursor bytes = cursor_slice(&code, cursor_remaining(&code));
	Encoding encoding = { 0 };
	char form = read_opcode(&bytes, &encoding);

	if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
		read_modrm(&bytes, &encoding);
	size_t size = immediate_size(form, &encoding);
	if (size)
		encoding.immediate = read_signed(&bytes, size);
	if (form == 'x' || form == 'p' || bytes.failed || bytes.position > MAX_INSTRUCTION_SIZE)
		return (Instruction){ .operation = OP_INVALID, .size = 1 };

	Instruction instruction = classify(&encoding);
	instruction.size = bytes.position;
	return instruction;
}
