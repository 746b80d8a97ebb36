#include "common/arch/x86_64/effect.h"

#include "common/arch/x86_64/encoding.h"
#include "common/arch/x86_64/registers.h"

enum { WORD = 8, CODE_AX = 0, RETURN = 0xc3 };
enum { ADD = 0, SUBTRACT = 5, COMPARE = 7, INDIRECT_CALL = 2, INDIRECT_JUMP = 4, PUSH = 6 };

static void move_sp(Effect *effect, int64_t distance)
{
	effect_add(effect, MOVE_SET, REGISTER_SP, REGISTER_SP, distance);
}

static void push(Effect *effect, uint8_t reg)
{
	move_sp(effect, -WORD);
	effect_add(effect, MOVE_STORE, reg == REGISTER_SP ? NO_REGISTER : reg, REGISTER_SP, 0);
}

static void pop(Effect *effect, uint8_t reg)
{
	if (reg != NO_REGISTER)
		effect_add(effect, MOVE_LOAD, reg, REGISTER_SP, 0);
	if (reg != REGISTER_SP)
		move_sp(effect, WORD);
}

static uint8_t direct_operand(const Encoding *e)
{
	return e->in_memory ? NO_REGISTER : dwarf_number(e->operand);
}

static void lose_operand(Effect *effect, const Encoding *e)
{
	if (!e->in_memory)
		effect_lose(effect, dwarf_number(e->operand));
}

/* mov and lea, whose operand is a register or a plain place in memory. */
static void copy(Effect *effect, const Encoding *e)
{
	uint8_t reg = dwarf_number(e->reg), other = dwarf_number(e->operand);
	bool is_plain = e->rex & REX_W && other != NO_REGISTER;

	if (e->opcode == 0x89 && !is_plain)
		lose_operand(effect, e);
	else if (!is_plain)
		effect_lose(effect, reg);
	else if (e->opcode != 0x89)
		effect_add(effect, e->in_memory && e->opcode == 0x8b ? MOVE_LOAD : MOVE_SET, reg,
		           other, e->displacement);
	else if (e->in_memory)
		effect_add(effect, MOVE_STORE, reg, other, e->displacement);
	else
		effect_add(effect, MOVE_SET, other, reg, 0);
}

static void calculate_with_number(Effect *effect, const Encoding *e)
{
	uint8_t reg = direct_operand(e);

	if (reg != NO_REGISTER && e->rex & REX_W &&
	    (e->extension == ADD || e->extension == SUBTRACT))
		effect_add(effect, MOVE_SET, reg, reg,
		           e->extension == ADD ? e->immediate : -e->immediate);
	else if (e->extension != COMPARE)
		lose_operand(effect, e);
}

static bool adds_register(const Encoding *e)
{
	return e->rex & REX_W && !e->in_memory && e->reg != e->operand &&
	       ((e->opcode | 2) == (ADD << 3 | 3) || (e->opcode | 2) == (SUBTRACT << 3 | 3));
}

static void add_register(Effect *effect, const Encoding *e)
{
	bool is_to_reg = e->opcode & 2;

	effect_add(effect, MOVE_ADD, dwarf_number(is_to_reg ? e->reg : e->operand),
	           dwarf_number(is_to_reg ? e->operand : e->reg), e->opcode >> 3 == ADD ? 1 : -1);
}

/* Writes of single bytes are left out: nothing that a frame depends on is made that way. */
static void calculate(Effect *effect, const Encoding *e)
{
	switch (e->opcode) {
	case 0x00 ... 0x37:
		if (adds_register(e))
			add_register(effect, e);
		else if (e->opcode % 8 == 1)
			lose_operand(effect, e);
		else if (e->opcode % 2)
			effect_lose(effect, dwarf_number(e->opcode % 8 == 3 ? e->reg : CODE_AX));
		break;
	case 0x87:
		lose_operand(effect, e);
		effect_lose(effect, dwarf_number(e->reg));
		break;
	case 0x63:
	case 0x69:
	case 0x6b:
	case (ESCAPED | 0x40)...(ESCAPED | 0x4f):
	case ESCAPED | 0xaf:
	case (ESCAPED | 0xb6)...(ESCAPED | 0xb8):
	case (ESCAPED | 0xbc)...(ESCAPED | 0xbf):
		effect_lose(effect, dwarf_number(e->reg));
		break;
	case 0x91 ... 0x97:
	case 0xb8 ... 0xbf:
		effect_lose(effect, dwarf_number(encoding_register_in_opcode(e)));
		break;
	case 0xf7:
		if (e->extension == 2 || e->extension == 3)
			lose_operand(effect, e);
		break;
	case 0xc1:
	case 0xc7:
	case 0xd1:
	case 0xd3:
		lose_operand(effect, e);
		break;
	case ESCAPED | 0x7e:
		if (e->is_16_bit)
			lose_operand(effect, e);
		break;
	default:
		break;
	}
}

static void apply_group_ff(Effect *effect, const Encoding *e)
{
	if (e->extension == PUSH) {
		push(effect, NO_REGISTER);
	} else if (e->extension == INDIRECT_CALL) {
		effect->flow = FLOW_POINTER_CALL;
	} else if (e->extension == INDIRECT_JUMP) {
		effect->flow = e->operand == CODE_IP ? FLOW_TAIL_CALL : FLOW_POINTER_JUMP;
		effect->through = direct_operand(e);
	} else if (e->extension < INDIRECT_CALL) {
		lose_operand(effect, e);
	}
}

static FlowKind flow_of(const Encoding *e)
{
	switch (e->opcode) {
	case 0x90:
	case ESCAPED | 0x1f:
		return FLOW_PADDING;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case (ESCAPED | 0x80)...(ESCAPED | 0x8f):
		return FLOW_BRANCH;
	case 0xe8:
		return FLOW_CALL;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xc2:
	case RETURN:
		return FLOW_RETURN;
	case 0xcc:
	case 0xf4:
	case ESCAPED | 0x0b:
		return FLOW_TRAP;
	case ESCAPED | 0x05:
		return FLOW_SYSTEM_CALL;
	default:
		return FLOW_ON;
	}
}

static void find_moves(Effect *effect, const Encoding *e)
{
	switch (e->opcode) {
	case 0x50 ... 0x57:
		return push(effect, dwarf_number(encoding_register_in_opcode(e)));
	case 0x58 ... 0x5f:
		return pop(effect, dwarf_number(encoding_register_in_opcode(e)));
	case 0x68:
	case 0x6a:
	case 0x9c:
		return push(effect, NO_REGISTER);
	case 0x8f:
	case 0x9d:
		return pop(effect, NO_REGISTER);
	case 0x81:
	case 0x83:
		return calculate_with_number(effect, e);
	case 0x89:
	case 0x8b:
	case 0x8d:
		return copy(effect, e);
	case 0xc8:
		return effect_lose(effect, REGISTER_SP);
	case 0xc9:
		effect_add(effect, MOVE_SET, REGISTER_SP, REGISTER_BP, 0);
		return pop(effect, REGISTER_BP);
	case 0xff:
		return apply_group_ff(effect, e);
	default:
		return calculate(effect, e);
	}
}

/* A retpoline puts its target over the address that it has just pushed, and returns to that. */
static bool is_retpoline_end(const Encoding *e, Cursor code)
{
	if (e->opcode != 0x89 || !e->in_memory || e->operand != CODE_SP || e->displacement)
		return false;
	cursor_bytes(&code, e->size);
	return cursor_u8(&code) == RETURN;
}

Effect x86_64_effect(Cursor code)
{
	Effect effect = { .flow = FLOW_TRAP, .size = 1, .through = NO_REGISTER };
	Encoding encoding;

	if (!encoding_read(code, &encoding))
		return effect;
	effect.size = encoding.size;
	effect.flow = flow_of(&encoding);
	/* No branch has a wider one. */
	effect.distance = (int64_t)encoding.size + (int32_t)encoding.immediate;
	if (is_retpoline_end(&encoding, code)) {
		effect.size++;
		effect.flow = FLOW_TAIL_CALL;
		move_sp(&effect, WORD);
	} else if (encoding.opcode == 0xe8 &&
	           !encoding.immediate) { /* which only pushes its place */
		effect.flow = FLOW_ON;
		push(&effect, NO_REGISTER);
	} else {
		find_moves(&effect, &encoding);
	}
	return effect;
}

static size_t indirect_call_size(uint8_t operands, uint8_t index)
{
	unsigned mode = operands >> 6, base = operands & 7;
	bool has_index = mode != 3 && base == CODE_SP;
	bool has_no_base = mode == 0 && (has_index ? index & 7 : base) == CODE_BP;

	return 2 + has_index + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

uint64_t x86_64_find_call_ends(Cursor code)
{
	const uint8_t *bytes = cursor_bytes(&code, MAX_CALL_SIZE + 64);
	uint64_t ends = 0;

	for (size_t at = 0; bytes && at + 1 < MAX_CALL_SIZE + 64; at++) {
		bool is_indirect =
			(bytes[at] == 0xff) & ((bytes[at + 1] >> 3 & 7) == INDIRECT_CALL);
		size_t size = (bytes[at] == 0xe8) * (size_t)5;

		if (is_indirect)
			size = indirect_call_size(bytes[at + 1],
			                          at + 2 < MAX_CALL_SIZE + 64 ? bytes[at + 2] : 0);
		size_t last = at + size - 1 - MAX_CALL_SIZE;

		/* With no branch, which would be mispredicted at each call. */
		ends |= (uint64_t)((size != 0) & (last < 64)) << last % 64;
	}
	return ends;
}
