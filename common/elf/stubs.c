#include "common/elf/stubs.h"

#include <elf.h>

#include "common/arch/arch.h"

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

void elf_visit_stubs(const ElfImage *image, StubVisitor visit, void *context)
{
	const ElfSection *section =
		elf_image_section(image, ".plt.sec") ?: elf_image_section(image, ".plt");
	const Arch *arch = arch_by_elf_machine(image->machine);

	if (!section || !arch || !image->is_64_bit)
		return;
	g_autoptr(GHashTable) slots = read_slots(image);
	g_autofree void *bytes = read_table(image, section);
	Cursor code = cursor_over(bytes, bytes ? section->size : 0);

	while (cursor_remaining(&code) >= arch->stub_size) {
		uint64_t address = section->address + code.position;
		uint64_t slot = arch->stub_slot(cursor_slice(&code, arch->stub_size), address);
		uint32_t target =
			GPOINTER_TO_UINT(g_hash_table_lookup(slots, GSIZE_TO_POINTER(slot)));

		if (slot && target)
			visit(context, address, arch->stub_size, target);
	}
}
