/* The input as a source file, as a function's name, and as machine code. */
#include <elf.h>

#include "common/base/fd.h"
#include "converter/annotate/disassembler.h"
#include "converter/source/likeness.h"
#include "tests/fuzz/targets.h"

static void disassemble(const FuzzInput *input, uint16_t machine)
{
	g_autoptr(Disassembler) disassembler = disassembler_new(machine);
	Cursor code = cursor_over(input->bytes, input->size);

	while (cursor_remaining(&code)) {
		Instruction instruction = disassembler_next(disassembler, &code, code.position);

		g_assert(instruction.size && !code.failed);
		g_free(instruction.text);
	}
}

void fuzz_source(const FuzzInput *input)
{
	auto_fd int fd = fd_open_regular(input->path);
	SourceText *text = source_text_read(fd, "input.c", NULL);
	g_autofree char *name = text ? source_text_line(text, 1) : NULL;
	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(FunctionStart));
	g_autofree char *flaw = NULL;

	for (uint32_t number = 1; text && number <= source_text_line_count(text) + 1; number++) {
		g_autofree char *line = source_text_line(text, number);
		FunctionStart start = { name ?: "main", number };

		g_assert(!line || g_utf8_validate(line, -1, NULL));
		g_array_append_val(starts, start);
	}
	if (text) {
		likeness_of(text, &(Expected){ starts, 1 }, &flaw);
		source_text_has_checksum(text, "");
	}
	source_text_free(text);
	disassemble(input, EM_X86_64);
	disassemble(input, EM_AARCH64);
}
