/*
 * The files whose code the targets run, each known once however many processes map it.
 *
 * An open file keeps its disk space and its mount busy, so a module is closed as soon as it has no
 * user, or when it has long been idle, and is opened again when needed. Its id, and with it the
 * rules cached in the kernel, lasts a while longer, so the next short process starts warm.
 */
#pragma once

#include "agent/process/mapped_file.h"
#include "common/elf/symbols.h"
#include "common/trace/format.h"
#include "common/unwind/table.h"

typedef struct {
	uint32_t id; /* never reused */
	ModuleKind kind;
	char *path;
	bool is_executable;
	ElfImage *image;               /* NULL if there is no file, or it cannot be read as ELF */
	ModuleProblem problem;         /* why a file has none */
	const struct Runtime *runtime; /* whose own file it is, or NULL */
	void *build;                   /* what that runtime knows of it, for g_free() */
	CodeRanges roots;              /* in that: code whose callers on the stack are none */

	dev_t device;
	ino_t inode;
	uint64_t start;   /* of an archive's member, in that file */
	bool is_deleted;  /* or it never had a name */
	bool is_snapshot; /* of an ELF file in a process's memory, so it cannot be opened again */
	unsigned failed_searches; /* for members */
	struct stat status;
	unsigned users;
	int64_t last_used_ns;
	int64_t next_reopen_ns;
	UnwindTable *unwind;
	SymbolTable *symbols;
	GHashTable *heap_names; /* what the search for allocators has read, or NULL */
} HostModule;

HostModule *module_new(uint32_t id, ModuleKind kind, const char *path);
void module_free(HostModule *module);

/* Gives it an image, or else a problem. Takes over `fd`; if that is -1, errno must say why. */
void module_load(HostModule *module, int fd);
void module_drop_tables(HostModule *module);

/* Runtimes that map their code twice, to write it and to run it, get a file that is only memory. */
bool module_is_shared_memory(const HostModule *module);

/* Whether its bytes may have been put there by the process, and be another file's code. */
bool module_may_be_copy(const HostModule *module);

/* A new array of the ArchiveMembers in a mapping of the file, or NULL if it has none. */
GArray *module_find_members(HostModule *whole, const MappedFile *file);

typedef struct ModuleTable ModuleTable;

ModuleTable *module_table_new(void);
void module_table_free(ModuleTable *table);

/* Called for each new file. It may set `runtime`, `build` and `roots`. */
typedef void (*ModuleRecognizer)(void *context, HostModule *module);
void module_table_set_recognizer(ModuleTable *table, ModuleRecognizer recognize, void *context);

/*
 * The module at the start of a new mapping, with one more user. Never NULL. `end` is where it ends
 * in the process: with the mapping, unless that has several members of an archive.
 */
HostModule *module_table_acquire(ModuleTable *table, const MappedFile *file, uint64_t *end);

/* Likewise for the whole file behind a mapping of anything. */
HostModule *module_table_acquire_file(ModuleTable *table, const MappedFile *file);

/* Likewise for the image of a file in memory, which it takes over. Its size must fit in the room.
 */
HostModule *module_table_acquire_snapshot(ModuleTable *table, ElfImage *image, const char *path);
uint64_t module_table_snapshot_room(const ModuleTable *table);

/*
 * Generated code that is the same in many processes, by a digest of it. The second takes over the
 * image, and gives NULL if there are too many kinds. They last as long as the table.
 */
HostModule *module_table_find_stubs(const ModuleTable *table, const char *digest);
HostModule *module_table_add_stubs(ModuleTable *table, const char *digest, ElfImage *image);

void module_table_release(ModuleTable *table, HostModule *module);

/* Notes a use, and opens the module again if it was closed; `file` need not name it. */
void module_table_wake(ModuleTable *table, HostModule *module, const MappedFile *file,
                       int64_t now_ns);

/* Closes idle modules and forgets unused ones. */
void module_table_sweep(ModuleTable *table, int64_t now_ns);

/* The module with that id, or NULL. */
HostModule *module_table_find(const ModuleTable *table, uint32_t id);

/* A number that no module has or will have. */
uint32_t module_table_reserve_id(ModuleTable *table);

/* It stands for every file that was mapped while the budget was spent. */
static inline bool module_is_unread(const HostModule *module)
{
	return module->kind == MODULE_UNKNOWN;
}

static inline bool module_is_open(const HostModule *module)
{
	return module->image && module->image->fd >= 0;
}

/* These need an open module. They read the file's tables at first use. */
UnwindTable *module_unwind_table(HostModule *module);
const SymbolTable *module_symbols(HostModule *module);

/* Turns a file offset into the address that those tables use. False if it is closed or has none. */
bool module_address_of(const HostModule *module, uint64_t offset, uint64_t *address);
