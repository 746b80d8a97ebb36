#include "common/elf/stubs.h"

#include <elf.h>

#include "common/base/cursor.h"

enum { MAX_TABLE_SIZE = 4 << 20 };

static void *read_table(const ElfImage *image, const ElfSection *section)
{
	return section && section->size <= MAX_TABLE_SIZE
	               ? elf_image_read(image, section->offset, section->size)
	               : NULL;
}

/* From the address of each slot to its function's index. Slots of indirect functions have 0. */
static GHashTable *read_slots(const ElfImage *image)
{
	GHashTable *slots = g_hash_table_new(NULL, NULL);
	const ElfSection *section = elf_image_section(image, ".rela.plt");
	g_autofree void *bytes = read_table(image, section);
	Cursor table = cursor_over(bytes, bytes ? section->size : 0);

	while (cursor_remaining(&table) >= sizeof(Elf64_Rela)) {
		Cursor relocation = cursor_slice(&table, sizeof(Elf64_Rela));
		uint64_t slot = cursor_u64(&relocation), info = cursor_u64(&relocation);

		g_hash_table_insert(slots, GSIZE_TO_POINTER(slot),
		                    GUINT_TO_POINTER(ELF64_R_SYM(info)));
	}
	return slots;
}

/* Linkers put different instructions before `jmp *slot(%rip)`. Gives 0 if there is none. */
static uint32_t target_of(Cursor stub, uint64_t address, GHashTable *slots)
{
	enum { JUMP = 0x25ff, JUMP_SIZE = 6 };

	for (size_t at = 0; at + JUMP_SIZE <= STUB_SIZE; at++) {
		cursor_seek(&stub, at);
		if (cursor_u16(&stub) != JUMP)
			continue;
		uint64_t slot = address + at + JUMP_SIZE + (int32_t)cursor_u32(&stub);

		return GPOINTER_TO_UINT(g_hash_table_lookup(slots, GSIZE_TO_POINTER(slot)));
	}
	return 0;
}

void elf_visit_stubs(const ElfImage *image, StubVisitor visit, void *context)
{
	const ElfSection *section =
		elf_image_section(image, ".plt.sec") ?: elf_image_section(image, ".plt");

	if (!section || image->machine != EM_X86_64 || !image->is_64_bit)
		return;
	g_autoptr(GHashTable) slots = read_slots(image);
	g_autofree void *bytes = read_table(image, section);
	Cursor code = cursor_over(bytes, bytes ? section->size : 0);

	while (cursor_remaining(&code) >= STUB_SIZE) {
		uint64_t address = section->address + code.position;
		uint32_t target = target_of(cursor_slice(&code, STUB_SIZE), address, slots);

		if (target)
			visit(context, address, target);
	}
}
