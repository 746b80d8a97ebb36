/*
 * Checks our unwind rules against libdw's, at every instruction that a file's .eh_frame covers.
 * usage: compare_unwind_rules cfi|code FILE
 * "cfi" checks our reading of that section; "code" checks what we work out without it.
 * Prints how many instructions agree, differ and have no rule of ours.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/arch/x86_64/decode.h"
#include "common/arch/x86_64/registers.h"
#include "common/base/error.h"
#include "common/unwind/bare_code.h"
#include "common/unwind/table.h"

typedef struct {
	Dwarf_CFI *peer;
	bool from_code;
	Cursor text;
	uint64_t text_address;
	uint64_t agree, differ, unknown;
} Comparison;

/* Past the epilogue's pop, the value is in both places; so code may say "in place" there. */
static bool saved_alike(const Comparison *comparison, Dwarf_Frame *frame, const UnwindRule *rule,
                        int number)
{
	const Formula *ours = &rule->registers[number];
	Dwarf_Op storage[3], *steps;
	size_t count;

	dwarf_frame_register(frame, number, storage, &steps, &count);
	if (count != 2 || steps[0].atom != DW_OP_call_frame_cfa ||
	    steps[1].atom != DW_OP_plus_uconst)
		return count || comparison->from_code || !ours->load;
	int64_t offset = (int64_t)steps[1].number;
	if (ours->load)
		return ours->base == BASE_CFA && ours->offset == offset;
	return comparison->from_code && rule->cfa.base == REGISTER_SP && -offset > rule->cfa.offset;
}

static void compare_at(Comparison *comparison, uint64_t address, const UnwindRule *rule)
{
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t count;

	if (dwarf_cfi_addrframe(comparison->peer, address, &frame) ||
	    dwarf_frame_cfa(frame, &cfa, &count) || count != 1 || cfa->atom != DW_OP_bregx ||
	    rule->kind == RULE_ENTRY)
		return;
	if (rule->kind == RULE_FRAME_POINTER) {
		comparison->unknown++;
		return;
	}
	/* With a frame pointer there are two right answers, which cannot be compared. */
	if (comparison->from_code && rule->cfa.base != cfa->number)
		return;
	bool agrees = rule->cfa.base == cfa->number && rule->cfa.offset == (int64_t)cfa->number2 &&
	              saved_alike(comparison, frame, rule, REGISTER_IP) &&
	              saved_alike(comparison, frame, rule, REGISTER_BP);
	*(agrees ? &comparison->agree : &comparison->differ) += 1;
	if (!agrees)
		fprintf(stderr, "%" PRIx64 ": ours %d%+d, libdw's %d%+d\n", address, rule->cfa.base,
		        rule->cfa.offset, (int)cfa->number, (int)cfa->number2);
}

static void compare_range(void *context, G_GNUC_UNUSED uint64_t from, uint64_t to,
                          const UnwindRule *rule)
{
	Comparison *comparison = context;

	while (cursor_remaining(&comparison->text) &&
	       comparison->text_address + comparison->text.position < to) {
		Instruction instruction = instruction_decode(comparison->text);

		if (instruction.operation != OP_PADDING && instruction.operation != OP_TRAP)
			compare_at(comparison, comparison->text_address + comparison->text.position,
			           rule);
		cursor_bytes(&comparison->text, instruction.size);
	}
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	if (argc != 3)
		return EXIT_USAGE;
	g_autoptr(ElfImage) image = elf_image_open(argv[2], &error);
	if (!image)
		return error_report(error);

	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(image->fd, ELF_C_READ_MMAP, NULL);
	const ElfSection *text = elf_image_section(image, ".text");
	g_autofree void *code = elf_image_read(image, text->offset, text->size);
	g_autoptr(UnwindTable) table = unwind_table_new(image);
	BareCode *bare = bare_code_new(arch_host(), image);
	CodeGap all = { text->address, text->address + text->size };
	Comparison comparison = {
		.peer = dwarf_getcfi_elf(elf),
		.from_code = g_str_equal(argv[1], "code"),
		.text = cursor_over(code, text->size),
		.text_address = text->address,
	};

	if (comparison.from_code)
		bare_code_visit(bare, all, all.start, all.end, compare_range, &comparison);
	else
		unwind_table_visit(table, all.start, all.end, compare_range, &comparison);
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", comparison.agree, comparison.differ,
	       comparison.unknown);
	bare_code_free(bare);
	dwarf_cfi_end(comparison.peer);
	elf_end(elf);
	return EXIT_DONE;
}
