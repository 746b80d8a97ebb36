#include "common/elf/go_module.h"

#include <elf.h>

#include "common/base/cursor.h"

enum { STEP_SIZE = 2048 * sizeof(Elf64_Rela), MAX_SEARCH_SIZE = 1 << 28 };

uint64_t go_section_search(const ElfImage *image, const ElfSection *section,
                           bool (*accepts)(uint64_t word, uint64_t next, const void *context),
                           const void *context)
{
	size_t size = STEP_SIZE + sizeof(uint64_t);
	g_autofree uint8_t *buffer = g_malloc(size);

	for (uint64_t done = 0; section && done < MIN(section->size, MAX_SEARCH_SIZE);
	     done += STEP_SIZE) {
		uint64_t start = section->address + done;
		Cursor words =
			cursor_over(buffer, elf_image_read_loaded(image, start, buffer, size));
		uint64_t next = cursor_u64(&words);

		while (cursor_remaining(&words)) {
			uint64_t address = start + words.position - sizeof next, word = next;

			next = cursor_u64(&words);
			if (accepts(word, next, context))
				return address;
		}
	}
	return 0;
}

static bool begins_module(uint64_t word, uint64_t next, const void *context)
{
	const uint64_t *wanted = context;

	return word == wanted[0] && next == wanted[1];
}

static bool read_in_place(const ElfImage *image, const uint64_t first_words[2], GoModule *module)
{
	const ElfSection *section =
		elf_image_section(image, ".go.module") ?: elf_image_section(image, ".noptrdata");
	uint64_t address = go_section_search(image, section, begins_module, first_words);
	uint8_t bytes[sizeof *module];

	if (!address)
		return false;
	Cursor words =
		cursor_over(bytes, elf_image_read_loaded(image, address, bytes, sizeof bytes));

	for (size_t i = 0; i < GO_MODULE_WORDS; i++)
		module->words[i] = cursor_u64(&words);
	return !words.failed;
}

/* lld leaves a pointer's value to its relocation alone. Those are in the order of their places. */
static bool read_relocations(const ElfImage *image, const uint64_t first_words[2], GoModule *module)
{
	const ElfSection *section = elf_image_section(image, ".rela.dyn");
	g_autofree uint8_t *buffer = g_malloc(STEP_SIZE);
	uint64_t start = 0;

	for (uint64_t done = 0; section && done < MIN(section->size, MAX_SEARCH_SIZE);
	     done += STEP_SIZE) {
		Cursor rows = cursor_over(
			buffer, elf_image_read_loaded(image, section->address + done, buffer,
		                                      MIN(section->size - done, STEP_SIZE)));

		while (cursor_remaining(&rows)) {
			uint64_t place = cursor_u64(&rows), kind = cursor_u64(&rows);
			uint64_t value = cursor_u64(&rows);

			if (ELF64_R_SYM(kind))
				continue;
			if (value == first_words[0]) {
				*module = (GoModule){ 0 };
				start = place;
			}
			if (start && place - start < sizeof *module)
				module->words[(place - start) / sizeof value] = value;
			else if (start && module->words[1] == first_words[1])
				return true;
		}
	}
	return start && module->words[1] == first_words[1];
}

bool go_module_find(const ElfImage *image, uint64_t header, uint64_t names, GoModule *module)
{
	const uint64_t first_words[] = { header, names };

	return read_in_place(image, first_words, module) ||
	       read_relocations(image, first_words, module);
}
