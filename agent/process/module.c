#include "agent/process/module.h"

#include <errno.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/elf/archive.h"

enum { MAX_FAILED_SEARCHES = 8 };

HostModule *module_new(uint32_t id, ModuleKind kind, const char *path)
{
	HostModule *module = g_new0(HostModule, 1);

	module->id = id;
	module->kind = kind;
	module->is_deleted = g_str_has_suffix(path, DELETED_SUFFIX);
	module->path =
		g_strndup(path, strlen(path) - (module->is_deleted ? strlen(DELETED_SUFFIX) : 0));
	return module;
}

void module_drop_tables(HostModule *module)
{
	g_clear_pointer(&module->unwind, unwind_table_free);
	g_clear_pointer(&module->symbols, symbol_table_free);
}

void module_free(HostModule *module)
{
	if (!module)
		return;
	module_drop_tables(module);
	elf_image_free(module->image);
	g_clear_pointer(&module->heap_names, g_hash_table_unref);
	g_free(module->build);
	g_free(module->path);
	g_free(module);
}

void module_load(HostModule *module, int fd)
{
	g_autoptr(GError) error = NULL;

	if (fd < 0)
		module->problem = errno == EACCES ? MODULE_FORBIDDEN : MODULE_GONE;
	else if (!(module->image = elf_image_new_at(fd, module->start, module->path, &error)))
		module->problem =
			error->code == ERROR_UNSUPPORTED ? MODULE_NOT_ELF : MODULE_DAMAGED;
}

bool module_is_shared_memory(const HostModule *module)
{
	static const char *const starts[] = { "/memfd:", "/dev/zero",      "/dev/shm/",
		                              "/SYSV",   "/anon_hugepage", "[anon_shmem:" };

	for (size_t i = 0; !module->image && i < G_N_ELEMENTS(starts); i++)
		if (g_str_has_prefix(module->path, starts[i]))
			return true;
	return false;
}

/* A copy of a file's first pages passes for ELF, but lacks the rest. */
bool module_may_be_copy(const HostModule *module)
{
	const ElfImage *image = module->image;

	if (!image)
		return module->kind == MODULE_JIT || module->kind == MODULE_FILE;
	bool is_partial = image->has_lost_sections;

	for (size_t i = 0; i < image->load_segment_count; i++)
		is_partial |= image->load_segments[i].size &&
		              image->load_segments[i].offset + image->load_segments[i].size >
		                      image->file_size;
	return is_partial && module->is_deleted;
}

static bool may_be_archive(HostModule *whole, const MappedRange *range)
{
	if (whole->image &&
	    elf_image_code_in(whole->image, range->offset, range->end - range->start))
		return false;
	if (module_is_shared_memory(whole) && (whole->failed_searches || !range->offset))
		whole->failed_searches = MAX_FAILED_SEARCHES;
	return whole->status.st_size > 0 && whole->failed_searches < MAX_FAILED_SEARCHES;
}

GArray *module_find_members(HostModule *whole, const MappedFile *file)
{
	const MappedRange *range = file->range;
	struct stat status;
	auto_fd int fd = may_be_archive(whole, range) ? mapped_file_open(file, &status) : -1;

	if (fd < 0)
		return NULL;
	g_autoptr(GArray) members =
		archive_find_members(fd, range->offset, range->end - range->start);

	whole->failed_searches += !members->len;
	return members->len ? g_steal_pointer(&members) : NULL;
}

UnwindTable *module_unwind_table(HostModule *module)
{
	if (!module->unwind) {
		module->unwind = unwind_table_new(module->image);
		unwind_table_set_roots(module->unwind, module->roots);
	}
	return module->unwind;
}

const SymbolTable *module_symbols(HostModule *module)
{
	if (!module->symbols)
		module->symbols = symbol_table_load(module->image);
	return module->symbols;
}

bool module_address_of(const HostModule *module, uint64_t offset, uint64_t *address)
{
	return module_is_open(module) &&
	       load_segments_address_of(module->image->load_segments,
	                                module->image->load_segment_count, offset, address);
}
