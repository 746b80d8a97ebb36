/* Machine code as text, by Capstone, in the syntax that objdump has by default. */
#pragma once

#include <glib.h>

#include "common/arch/arch.h"

typedef struct Disassembler Disassembler;

typedef struct {
	uint64_t address;
	uint8_t size;    /* never 0 */
	uint64_t target; /* of a direct call or jump; else 0 */
	char *text;      /* new; its bytes, if it is not known */
	bool is_known;
} Instruction;

/* NULL for a processor that has no row in disassembler.c. */
Disassembler *disassembler_new(uint16_t elf_machine);
void disassembler_free(Disassembler *disassembler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Disassembler, disassembler_free)

/* Steps over the instruction at the cursor, which is not at its end. */
Instruction disassembler_next(Disassembler *disassembler, Cursor *code, uint64_t address);
