#include "converter/symbols/dwarf/lines.h"

#include "converter/symbols/dwarf/line_header.h"

typedef struct {
	uint64_t address;
	uint32_t file;
	uint32_t line;
} Row;

typedef struct {
	const Queries *queries;
	Row row;
	Row previous;
	bool in_sequence;
	size_t next;           /* the first query that this sequence has not passed */
	uint64_t next_address; /* its address; 0 before a sequence, to force a look at it */
} Machine;

static void start_sequence(Machine *machine)
{
	*machine = (Machine){ .queries = machine->queries, .row = { .file = 1, .line = 1 } };
}

static void answer_passed_queries(Machine *machine)
{
	const Queries *queries = machine->queries;

	if (!machine->in_sequence)
		machine->next = queries_from(queries, machine->row.address);
	machine->in_sequence = true;
	for (; queries_is_below(queries, machine->next, machine->row.address); machine->next++) {
		Query *query = queries->items[machine->next];

		/* Of functions that the linker folded, the first one counts, as for scopes. */
		if (!query->has_line) {
			query->has_line = true;
			query->file = machine->previous.file;
			query->line = machine->previous.line;
		}
	}
	machine->next_address = machine->next < queries->count
	                                ? queries->items[machine->next]->address
	                                : UINT64_MAX;
}

/* A row holds from its address up to that of the next row. */
static inline void add_row(Machine *machine)
{
	if (machine->row.address >= machine->next_address)
		answer_passed_queries(machine);
	machine->previous = machine->row;
}

static void run_extended(Machine *machine, Cursor *program)
{
	Cursor operands = cursor_slice(program, cursor_uleb(program));
	uint8_t opcode = cursor_u8(&operands);

	if (opcode == DW_LNE_end_sequence) {
		add_row(machine);
		start_sequence(machine);
	} else if (opcode == DW_LNE_set_address) {
		machine->row.address = cursor_uint(&operands, MIN(cursor_remaining(&operands), 8));
	}
	program->failed |= operands.failed;
}

static void run_standard(Machine *machine, const LineHeader *header, Cursor *program,
                         uint8_t opcode)
{
	Row *row = &machine->row;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		row->address += cursor_uleb(program) * header->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_sleb(program);
		break;
	case DW_LNS_set_file:
		row->file = cursor_uleb(program);
		break;
	case DW_LNS_const_add_pc:
		row->address += (UINT8_MAX - header->opcode_base) / header->line_range *
		                header->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(program);
		break;
	default:
		for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
			cursor_uleb(program);
	}
}

void lines_answer(const Unit *unit, const Queries *queries)
{
	Machine machine = { .queries = queries };
	LineHeader header;

	if (!line_header_read(unit, &header))
		return;
	Cursor program = header.program;

	start_sequence(&machine);
	while (cursor_remaining(&program)) {
		uint8_t opcode = cursor_u8(&program);

		if (opcode >= header.opcode_base) {
			uint8_t step = opcode - header.opcode_base;

			machine.row.address += step / header.line_range * header.instruction_size;
			machine.row.line += header.line_base + step % header.line_range;
			add_row(&machine);
		} else if (opcode == 0) {
			run_extended(&machine, &program);
		} else {
			run_standard(&machine, &header, &program, opcode);
		}
	}
	unit_expect(unit, !program.failed && !machine.in_sequence);
}
