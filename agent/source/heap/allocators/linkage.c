#include "agent/source/heap/allocators/linkage.h"

#include <elf.h>

#include "agent/process/memory.h"
#include "agent/source/heap/allocators/names.h"
#include "common/base/clock.h"
#include "common/base/cursor.h"

enum { MAX_RELOCATIONS_SIZE = 1 << 20 };

static void wake(const Process *process, const Mapping *mapping)
{
	MappedRange range = { .start = mapping->start, .end = mapping->end };
	MappedFile file = { .range = &range,
		            .tid = process->pid,
		            .parent_pid = process->parent_pid };

	module_table_wake(process->space.modules, mapping->module, &file, monotonic_ns());
}

void linkage_wake(const Process *process, const HostModule *module)
{
	for (guint i = 0; i < process->space.mappings->len; i++) {
		const Mapping *mapping = &g_array_index(process->space.mappings, Mapping, i);

		if (mapping->module == module)
			wake(process, mapping);
	}
}

static void add_file(Linkage *linkage, const Process *process, const Mapping *mapping)
{
	LinkedFile file = { .module = mapping->module };

	if (file.module->kind != MODULE_FILE || mapping->is_copy ||
	    !mapping_load_bias(mapping, &file.bias))
		return;
	for (guint i = 0; i < linkage->files->len; i++)
		if (g_array_index(linkage->files, LinkedFile, i).module == file.module)
			return;
	if (!file.module->heap_names)
		wake(process, mapping);
	heap_names_read(file.module);
	/* The loader's own malloc() serves only until the real one is linked. */
	if (file.module->heap_names && !heap_names_find(file.module, "_rtld_global"))
		g_array_append_val(linkage->files, file);
}

static const HeapName *exported_malloc(const LinkedFile *file)
{
	const HeapName *name = heap_names_find(file->module, "malloc");

	return name && name->dynamic_index ? name : NULL;
}

static bool is_glibc(const LinkedFile *file)
{
	return heap_names_find(file->module, "gnu_get_libc_version");
}

/* What the loader has put in the file's slot for malloc(), by the relocations of that section. */
static uint64_t read_malloc_slot(const Process *process, const LinkedFile *file, const char *name)
{
	const ElfSection *section = elf_image_section(file->module->image, name);
	ProcessMemory memory = process_memory_of(process->pid);
	uint32_t wanted = heap_names_dynamic_index(file->module, "malloc");

	if (!wanted || !section || section->size > MAX_RELOCATIONS_SIZE)
		return 0;
	g_autofree void *bytes =
		process_memory_copy(&memory, file->bias + section->address, section->size);

	for (Cursor table = cursor_over(bytes, bytes ? section->size : 0);
	     cursor_remaining(&table) >= sizeof(Elf64_Rela);) {
		Cursor relocation = cursor_slice(&table, sizeof(Elf64_Rela));
		uint64_t slot = cursor_u64(&relocation), info = cursor_u64(&relocation);

		if (ELF64_R_SYM(info) == wanted)
			return process_memory_word(&memory, file->bias + slot);
	}
	return 0;
}

/* Where no slot tells, as before the loader has finished, the usual order of its search does. */
static int claim_of(const LinkedFile *file, const uint64_t slots[2])
{
	enum { NONE, C_LIBRARY, OTHER_LIBRARY, PROGRAM, LINKED };
	const HeapName *name = exported_malloc(file);

	if (!name)
		return NONE;
	if (name->address + file->bias == slots[0] || name->address + file->bias == slots[1])
		return LINKED;
	if (file->module->is_executable)
		return PROGRAM;
	return is_glibc(file) || heap_names_find(file->module, "__dls3") ? C_LIBRARY
	                                                                 : OTHER_LIBRARY;
}

static const LinkedFile *find_serving(const GArray *files, const Process *process)
{
	const LinkedFile *serving = NULL;
	uint64_t slots[2] = { 0 };
	int best = 0, rivals = 0;

	for (guint i = 0; i < files->len; i++)
		rivals += exported_malloc(&g_array_index(files, LinkedFile, i)) != NULL;
	for (guint i = 0; rivals > 1 && i < files->len; i++) {
		const LinkedFile *file = &g_array_index(files, LinkedFile, i);

		if (is_glibc(file))
			slots[0] = read_malloc_slot(process, file, ".rela.dyn");
		/* That slot leads to a stub, if a program at a fixed address has taken the address.
		 */
		if (file->module->is_executable)
			slots[1] = read_malloc_slot(process, file, ".rela.plt");
	}
	for (guint i = 0; i < files->len; i++) {
		const LinkedFile *file = &g_array_index(files, LinkedFile, i);
		int claim = claim_of(file, slots);

		if (claim > best) {
			best = claim;
			serving = file;
		}
	}
	return serving;
}

void linkage_read(Linkage *linkage, const Process *process)
{
	linkage->files = g_array_new(FALSE, FALSE, sizeof(LinkedFile));
	for (guint i = 0; i < process->space.mappings->len; i++)
		add_file(linkage, process, &g_array_index(process->space.mappings, Mapping, i));
	linkage->serving = find_serving(linkage->files, process);
}

void linkage_clear(Linkage *linkage)
{
	g_clear_pointer(&linkage->files, g_array_unref);
}

bool linkage_imports(const Linkage *linkage, const char *name)
{
	for (guint i = 0; i < linkage->files->len; i++)
		if (heap_names_imports(g_array_index(linkage->files, LinkedFile, i).module, name))
			return true;
	return false;
}
