#include "converter/symbols/dwarf/sequences.h"

/*
 * What an instruction does. Only those with an effect from ADDS_ROW on are copied for libdw,
 * which refuses a whole table for one large column or discriminator.
 */
enum {
	HAS_OPERAND = 1, /* one LEB128 number */
	IS_IRREGULAR = 2,
	ADDS_ROW = 4,
	ADVANCES = 8,
	SETS_ADDRESS = 16,
	SETS_PLACE = 32,
	ENDS = 64,
	REPLACES_ROW = 128, /* at the same address, and few lines away */
};

enum { MAX_GROWTH = 3 }; /* of an instruction, by replace_row() */

static int line_step_of(const LineTable *table, unsigned special_opcode)
{
	return table->line_base + (int)(special_opcode - table->opcode_base);
}

static uint8_t effects_of(const LineTable *table, unsigned opcode)
{
	static const uint8_t standard[UINT8_MAX] = {
		[DW_LNS_copy] = ADDS_ROW | REPLACES_ROW,
		[DW_LNS_advance_pc] = ADVANCES,
		[DW_LNS_const_add_pc] = ADVANCES,
		[DW_LNS_fixed_advance_pc] = ADVANCES | IS_IRREGULAR,
		[DW_LNS_advance_line] = SETS_PLACE,
		[DW_LNS_set_file] = SETS_PLACE,
	};

	if (opcode >= (unsigned)table->opcode_base + table->line_range)
		return ADDS_ROW | ADVANCES;
	if (opcode >= table->opcode_base)
		return ADDS_ROW | (ABS(line_step_of(table, opcode)) < 64 ? REPLACES_ROW : 0);
	if (opcode == 0)
		return IS_IRREGULAR;
	return standard[opcode] | MIN(table->operand_counts[opcode - 1], IS_IRREGULAR);
}

void sequence_cutter_init(SequenceCutter *cutter, const LineTable *table)
{
	/* A table can do without the opcodes that replace_row() writes. */
	unsigned possible = table->opcode_base > DW_LNS_negate_stmt ? ~0 : ~REPLACES_ROW;

	*cutter = (SequenceCutter){ .table = table,
		                    .program = table->program,
		                    .copy = g_malloc(MAX_GROWTH *
		                                     cursor_remaining(&table->program)) };
	for (unsigned opcode = 0; opcode <= UINT8_MAX; opcode++)
		cutter->effects[opcode] = effects_of(table, opcode) & possible;
	cutter->program.failed =
		!unit_spend(table->unit, COST_STEPS, cursor_remaining(&table->program));
}

void sequence_cutter_clear(SequenceCutter *cutter)
{
	g_free(cutter->copy);
}

static unsigned pass_extended(const Unit *unit, Cursor *program, uint64_t *address)
{
	size_t start = program->position;
	Cursor operands = cursor_slice(program, cursor_uleb(program));
	uint8_t opcode = cursor_u8(&operands);

	program->failed |= operands.failed;
	if (opcode == DW_LNE_set_address)
		*address = cursor_uint(&operands, unit->address_size);
	else if (opcode != DW_LNE_end_sequence)
		return 0;
	/* These two are copied, and libdw reads one byte of a length. */
	program->failed |= operands.failed || program->position != start + 1 + operands.position;
	return opcode == DW_LNE_set_address ? SETS_ADDRESS : ENDS | ADDS_ROW;
}

static unsigned pass_instruction(const SequenceCutter *cutter, Cursor *program, uint64_t *address)
{
	const LineTable *table = cutter->table;
	uint8_t opcode = cursor_u8(program);

	if (opcode == 0)
		return pass_extended(table->unit, program, address);
	if (opcode < table->opcode_base && opcode == DW_LNS_fixed_advance_pc)
		cursor_u16(program);
	else if (opcode < table->opcode_base)
		for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
			cursor_uleb(program);
	return cutter->effects[opcode];
}

/*
 * Of the rows at one address only the last holds. Half of gcc's are of that kind, and each costs
 * libdw time and memory. So the instruction that made the first moves to the place of the next.
 */
static uint8_t *replace_row(SequenceCutter *cutter, uint8_t opcode, uint8_t *to)
{
	uint8_t first = *cutter->last_row;

	*cutter->last_row = DW_LNS_negate_stmt; /* which does no harm */
	to -= cutter->last_row == to - 1;
	if (opcode != DW_LNS_copy) {
		*to++ = DW_LNS_advance_line;
		*to++ = line_step_of(cutter->table, opcode) & 0x7f;
	}
	cutter->last_row = to;
	*to = first;
	return to + 1;
}

/* Nearly all instructions have one or two bytes. */
static unsigned copy_short_instructions(SequenceCutter *cutter, size_t *row_count)
{
	Cursor program = cutter->program;
	uint8_t *to = cutter->copy + cutter->copied;
	unsigned effects = 0;

	while (cursor_remaining(&program) >= 2) {
		const uint8_t *bytes = program.data + program.position;
		unsigned effect = cutter->effects[bytes[0]], size = 1 + (effect & HAS_OPERAND);

		if (effect & (IS_IRREGULAR | bytes[1] >> 7))
			break;
		program.position += size;
		effects |= effect;
		if (effect & REPLACES_ROW && cutter->last_row) {
			to = replace_row(cutter, bytes[0], to);
			continue;
		}
		if (effect & (ADDS_ROW | ADVANCES))
			cutter->last_row = effect & ADDS_ROW ? to : NULL;
		*row_count += (effect & ADDS_ROW) != 0;
		memcpy(to, bytes, 2);
		to += effect >= ADDS_ROW ? size : 0;
	}
	cutter->program = program;
	cutter->copied = to - cutter->copy;
	return effects;
}

static unsigned copy_sequence(SequenceCutter *cutter, Sequence *sequence)
{
	Cursor *program = &cutter->program;
	size_t first = cutter->copied;
	unsigned effects = 0;

	*sequence = (Sequence){ .program = cutter->copy + first };
	while (!(effects & ENDS) && cursor_remaining(program)) {
		effects |= copy_short_instructions(cutter, &sequence->row_count);
		if (!cursor_remaining(program))
			break;
		size_t at = program->position;
		uint64_t address = 0;
		unsigned effect = pass_instruction(cutter, program, &address);

		if (effect >= ADDS_ROW) {
			memcpy(cutter->copy + cutter->copied, program->data + at,
			       program->position - at);
			cutter->copied += program->position - at;
		}
		if (effect & (ADDS_ROW | ADVANCES | SETS_ADDRESS))
			cutter->last_row = NULL;
		if (effect & SETS_ADDRESS && !(effects & ADDS_ROW))
			sequence->start = address;
		else if (effect & SETS_ADDRESS && address != sequence->start)
			effect |= ADVANCES;
		sequence->row_count += (effect & ADDS_ROW) != 0;
		effects |= effect;
	}
	sequence->size = cutter->copied - first;
	return effects;
}

bool sequence_cutter_next(SequenceCutter *cutter, Sequence *sequence)
{
	while (cursor_remaining(&cutter->program)) {
		unsigned effects = copy_sequence(cutter, sequence);

		if (!unit_expect(cutter->table->unit,
		                 !cutter->program.failed &&
		                         (effects & ENDS || !sequence->row_count)))
			return false;
		if (effects & ENDS && effects & ADVANCES)
			return true;
	}
	return false;
}
