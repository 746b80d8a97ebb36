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
	const char *misread; /* a regular expression for what it is known to get wrong; or NULL */
} processors[] = {
	/* Version 4 takes some index registers for vectors, which only gathers and scatters have.
	 */
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64, CS_OPT_SYNTAX_ATT,
	  "^(?!\\w*(gather|scatter)).*\\([^)]*%[xyz]mm" },
	{ EM_AARCH64, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, CS_OPT_SYNTAX_DEFAULT, NULL },
};

struct Disassembler {
	const Arch *arch;
	csh handle;
	cs_insn *decoded;
	GRegex *misread;
};

Disassembler *disassembler_new(uint16_t elf_machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(processors); i++) {
		csh handle;

		if (processors[i].elf_machine != elf_machine ||
		    cs_open(processors[i].arch, processors[i].mode, &handle) != CS_ERR_OK)
			continue;
		cs_option(handle, CS_OPT_SYNTAX, processors[i].syntax);
		Disassembler *disassembler = g_new(Disassembler, 1);
		const char *misread = processors[i].misread;

		*disassembler =
			(Disassembler){ arch_by_elf_machine(elf_machine), handle, cs_malloc(handle),
			                misread ? g_regex_new(misread, G_REGEX_RAW, 0, NULL)
			                        : NULL };
		return disassembler;
	}
	return NULL;
}

void disassembler_free(Disassembler *disassembler)
{
	if (!disassembler)
		return;
	g_clear_pointer(&disassembler->misread, g_regex_unref);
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

/* NULL unless it takes just these bytes for one instruction. */
static char *spell(const Disassembler *disassembler, Cursor code, uint64_t address)
{
	cs_insn *decoded = disassembler->decoded;

	if (!cs_disasm_iter(disassembler->handle, &code.data, &code.size, &address, decoded) ||
	    code.size)
		return NULL;
	g_autofree char *text = g_strdup_printf("%-7s %s", decoded->mnemonic, decoded->op_str);

	if (disassembler->misread && g_regex_match(disassembler->misread, text, 0, NULL))
		return NULL;
	return g_strchomp(g_steal_pointer(&text));
}

Instruction disassembler_next(Disassembler *disassembler, Cursor *code, uint64_t address)
{
	CodeStep step = disassembler->arch->decode(*code, address);
	Cursor own = cursor_slice(code, MIN(step.size, cursor_remaining(code)));
	bool has_target =
		step.kind == STEP_CALL || step.kind == STEP_BRANCH || step.kind == STEP_JUMP;
	char *text = spell(disassembler, own, address);

	return (Instruction){ address, own.size, has_target ? step.target : 0,
		              text ?: spell_bytes(own), text != NULL };
}
