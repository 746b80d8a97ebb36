/*
 * Capstone does not know every instruction. The Arch knows their lengths, so one that is unknown
 * never throws the following ones off.
 */
#include "converter/annotate/disassembler.h"

#include <capstone.h>
#include <elf.h>

static const struct {
	uint16_t elf_machine;
	cs_arch arch;
	cs_mode mode;
	cs_opt_value syntax;
} processors[] = {
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64, CS_OPT_SYNTAX_ATT },
	{ EM_AARCH64, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, CS_OPT_SYNTAX_DEFAULT },
};

struct Disassembler {
	const Arch *arch;
	csh handle;
	cs_insn *decoded;
};

Disassembler *disassembler_new(uint16_t elf_machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(processors); i++) {
		csh handle;

		if (processors[i].elf_machine != elf_machine ||
		    cs_open(processors[i].arch, processors[i].mode, &handle) != CS_ERR_OK)
			continue;
		cs_option(handle, CS_OPT_SYNTAX, processors[i].syntax);
		return g_memdup2(&(Disassembler){ arch_by_elf_machine(elf_machine), handle,
		                                  cs_malloc(handle) },
		                 sizeof(Disassembler));
	}
	return NULL;
}

void disassembler_free(Disassembler *disassembler)
{
	if (!disassembler)
		return;
	cs_free(disassembler->decoded, 1);
	cs_close(&disassembler->handle);
	g_free(disassembler);
}

static char *spell_bytes(Cursor code)
{
	GString *text = g_string_new(".byte  ");

	for (const char *before = " "; cursor_remaining(&code); before = ", ")
		g_string_append_printf(text, "%s0x%02x", before, cursor_u8(&code));
	return g_string_free(text, FALSE);
}

Instruction disassembler_next(Disassembler *disassembler, Cursor *code, uint64_t address)
{
	CodeStep step = disassembler->arch->decode(*code, address);
	Instruction instruction = { address, MIN(step.size, cursor_remaining(code)), 0, NULL,
		                    false };
	Cursor own = cursor_slice(code, instruction.size);
	const cs_insn *decoded = disassembler->decoded;
	const uint8_t *bytes = own.data;
	size_t left = own.size;

	instruction.is_known = cs_disasm_iter(disassembler->handle, &bytes, &left, &address,
	                                      disassembler->decoded) &&
	                       !left;
	instruction.text =
		instruction.is_known
			? g_strchomp(g_strdup_printf("%-7s %s", decoded->mnemonic, decoded->op_str))
			: spell_bytes(own);
	if (step.kind == STEP_CALL || step.kind == STEP_BRANCH || step.kind == STEP_JUMP)
		instruction.target = step.target;
	return instruction;
}
