/* The tables in which HotSpot describes its own data structures for debuggers. */
#pragma once

#include "agent/process/memory.h"
#include "common/elf/image.h"

enum { VM_STRUCTS_SYMBOL_COUNT = 11 };

/* Where a file has the variables that lead to them. */
typedef struct {
	uint64_t addresses[VM_STRUCTS_SYMBOL_COUNT];
} VmStructsSymbols;

/* New, or NULL if the file lacks one. */
VmStructsSymbols *vm_structs_symbols_find(const ElfImage *image);

/*
 * A new table of offsets of fields and addresses of static ones, by "Type::_field", and of sizes by
 * "Type". It is incomplete until the library's constructors have run.
 */
GHashTable *vm_structs_read(ProcessMemory *memory, const VmStructsSymbols *symbols, uint64_t bias);
