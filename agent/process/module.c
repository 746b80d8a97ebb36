#include "agent/process/module.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/process/procfs.h"
#include "common/base/clock.h"
#include "common/base/fd.h"
#include "common/jit/jitdump.h"
#include "common/trace/special_frames.h"

#define IDLE_TIME_NS (120 * NS_PER_SECOND)
#define UNUSED_TIME_NS (30 * NS_PER_SECOND)
#define DELETED_SUFFIX " (deleted)"

enum { MAX_UNUSED_MODULES = 256, MAX_OPEN_MODULES = 4096 };

struct ModuleTable {
	GHashTable *by_id;    /* owns them */
	GHashTable *by_inode; /* the newest contents seen at each inode */
	HostModule *vdso;
	HostModule *anonymous;
	HostModule *unread;
	uint32_t last_id;
	unsigned open_count;
	unsigned max_open;
	ModuleRecognizer recognize;
	void *recognizer_context;
};

static guint hash_inode(const void *module)
{
	return (guint)((const HostModule *)module)->inode;
}

static gboolean same_inode(const void *left, const void *right)
{
	const HostModule *a = left, *b = right;

	return a->inode == b->inode && a->device == b->device;
}

static void drop_tables(HostModule *module)
{
	g_clear_pointer(&module->unwind, unwind_table_free);
	g_clear_pointer(&module->symbols, symbol_table_free);
}

static void module_free(void *pointer)
{
	HostModule *module = pointer;

	drop_tables(module);
	elf_image_free(module->image);
	g_free(module->build);
	g_free(module->path);
	g_free(module);
}

uint32_t module_table_reserve_id(ModuleTable *table)
{
	return ++table->last_id;
}

static HostModule *add_module(ModuleTable *table, ModuleKind kind, const char *path)
{
	HostModule *module = g_new0(HostModule, 1);

	module->id = module_table_reserve_id(table);
	module->kind = kind;
	module->path = g_strdup(path);
	if (g_str_has_suffix(path, DELETED_SUFFIX))
		module->path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
	g_hash_table_insert(table->by_id, GUINT_TO_POINTER(module->id), module);
	return module;
}

/* Every 64-bit process has the same vDSO, so the agent reads its own. */
static void copy_vdso(void *module, const MappedRange *range)
{
	if (range->start == getauxval(AT_SYSINFO_EHDR)) {
		int fd = fd_from_memory((const void *)range->start, range->end - range->start);

		((HostModule *)module)->image = elf_image_new(fd, range->path, NULL);
	}
}

ModuleTable *module_table_new(void)
{
	ModuleTable *table = g_new0(ModuleTable, 1);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	table->max_open = MIN(limit.rlim_cur / 2, MAX_OPEN_MODULES);
	table->by_id = g_hash_table_new_full(NULL, NULL, NULL, module_free);
	table->by_inode = g_hash_table_new(hash_inode, same_inode);
	table->anonymous = add_module(table, MODULE_JIT, JIT_FRAME_NAME);
	table->unread = add_module(table, MODULE_UNKNOWN, UNKNOWN_FRAME_NAME);
	table->vdso = add_module(table, MODULE_VDSO, "[vdso]");
	procfs_read_mappings(getpid(), copy_vdso, table->vdso);
	return table;
}

void module_table_free(ModuleTable *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->by_inode);
	g_hash_table_unref(table->by_id);
	g_free(table);
}

void module_table_set_recognizer(ModuleTable *table, ModuleRecognizer recognize, void *context)
{
	table->recognize = recognize;
	table->recognizer_context = context;
}

static void close_module(ModuleTable *table, HostModule *module)
{
	if (module->kind == MODULE_FILE && module_is_open(module)) {
		fd_clear(&module->image->fd);
		table->open_count--;
	}
}

static void count_opened(ModuleTable *table, HostModule *module)
{
	HostModule *idlest = NULL, *other;
	GHashTableIter iterator;

	if (++table->open_count <= table->max_open)
		return;
	g_hash_table_iter_init(&iterator, table->by_id);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&other))
		if (other != module && other->kind == MODULE_FILE && module_is_open(other) &&
		    (!idlest || other->last_used_ns < idlest->last_used_ns))
			idlest = other;
	if (idlest)
		close_module(table, idlest);
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/*
 * While a process maps a file its inode number cannot go to another. After that, only ctime tells,
 * since archives restore mtime; but ctime also changes when a deploy unlinks the file.
 */
static bool has_same_contents(const HostModule *module, const struct stat *status)
{
	return module->status.st_size == status->st_size &&
	       same_time(module->status.st_mtim, status->st_mtim) &&
	       (module->users || same_time(module->status.st_ctim, status->st_ctim));
}

/* Takes over the descriptor if it has the module's contents. */
static bool resume(ModuleTable *table, HostModule *module, int *fd, const struct stat *status)
{
	if (*fd < 0 || !has_same_contents(module, status))
		return false;
	if (module->image && module->image->fd < 0) {
		module->image->fd = fd_steal(fd);
		count_opened(table, module);
	}
	return true;
}

static HostModule *module_for_file(ModuleTable *table, const MappedFile *file)
{
	const MappedRange *range = file->range;
	HostModule *module = g_hash_table_lookup(
		table->by_inode, &(HostModule){ .device = range->device, .inode = range->inode });
	struct stat status = { 0 };

	if (module && module_is_open(module) && fstat(module->image->fd, &status) == 0 &&
	    has_same_contents(module, &status))
		return module;

	auto_fd int fd = mapped_file_open(file, &status);
	if (module && resume(table, module, &fd, &status))
		return module;
	if (module && fd < 0 && module->status.st_size < 0)
		return module;

	module = add_module(table, MODULE_FILE, range->path);
	module->device = range->device;
	module->inode = range->inode;
	module->status = fd < 0 ? (struct stat){ .st_size = -1 } : status;
	g_hash_table_add(table->by_inode, module);
	if (fd >= 0)
		module->image = elf_image_new(fd_steal(&fd), range->path, NULL);
	if (module->image)
		count_opened(table, module);
	if (table->recognize)
		table->recognize(table->recognizer_context, module);
	return module;
}

/* Runtimes that map their code twice, to write it and to run it, get a file that is only memory. */
static bool is_shared_memory(const HostModule *module)
{
	static const char *const starts[] = { "/memfd:", "/dev/zero",      "/dev/shm/",
		                              "/SYSV",   "/anon_hugepage", "[anon_shmem:" };

	for (size_t i = 0; !module->image && i < G_N_ELEMENTS(starts); i++)
		if (g_str_has_prefix(module->path, starts[i]))
			return true;
	return false;
}

HostModule *module_table_acquire(ModuleTable *table, const MappedFile *file)
{
	HostModule *module = table->anonymous;

	/* A vDSO below 4 GiB is the 32-bit one. */
	if (g_str_equal(file->range->path, "[vdso]") && file->range->start > UINT32_MAX)
		module = table->vdso;
	else if (file->range->inode)
		module = file->stays_unread ? table->unread : module_for_file(table, file);
	if (is_shared_memory(module) && !jitdump_is_path(module->path))
		module = table->anonymous;
	module->users++;
	module->last_used_ns = monotonic_ns();
	return module;
}

void module_table_release(ModuleTable *table, HostModule *module)
{
	if (--module->users == 0) {
		module->last_used_ns = monotonic_ns();
		close_module(table, module);
	}
}

void module_table_wake(ModuleTable *table, HostModule *module, const MappedFile *file,
                       int64_t now_ns)
{
	module->last_used_ns = now_ns;
	if (!module->image || module_is_open(module) || now_ns < module->next_reopen_ns)
		return;

	MappedRange range = *file->range;
	MappedFile named = *file;
	struct stat status;
	range.device = module->device;
	range.inode = module->inode;
	range.path = module->path;
	named.range = &range;
	auto_fd int fd = mapped_file_open(&named, &status);
	if (!resume(table, module, &fd, &status))
		module->next_reopen_ns = now_ns + NS_PER_SECOND;
}

void module_table_sweep(ModuleTable *table, int64_t now_ns)
{
	GHashTableIter iterator;
	unsigned unused = 0;
	HostModule *module;

	g_hash_table_iter_init(&iterator, table->by_id);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&module)) {
		int64_t idle_ns = now_ns - module->last_used_ns;

		if (module->kind != MODULE_FILE)
			continue;
		if (!module->users && (idle_ns > UNUSED_TIME_NS || ++unused > MAX_UNUSED_MODULES)) {
			if (g_hash_table_lookup(table->by_inode, module) == module)
				g_hash_table_remove(table->by_inode, module);
			g_hash_table_iter_remove(&iterator);
		} else if (idle_ns > IDLE_TIME_NS) {
			close_module(table, module);
			drop_tables(module);
		}
	}
}

HostModule *module_table_find(const ModuleTable *table, uint32_t id)
{
	return g_hash_table_lookup(table->by_id, GUINT_TO_POINTER(id));
}

UnwindTable *module_unwind_table(HostModule *module)
{
	if (!module->unwind)
		module->unwind = unwind_table_new(module->image);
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
