/* The symbols of a module that may have to do with allocators. They are read once. */
#pragma once

#include "agent/process/module.h"

typedef struct {
	uint64_t address; /* 0 if it is imported */
	uint64_t size;
	uint32_t dynamic_index; /* 0 unless it is imported or exported */
} HeapName;

/* Does nothing if they have been read, or the module is closed. */
void heap_names_read(HostModule *module);

/* NULL unless the module defines it. */
const HeapName *heap_names_find(const HostModule *module, const char *name);
bool heap_names_imports(const HostModule *module, const char *name);

/* Its place in .dynsym, whether it is imported or exported; or 0. */
uint32_t heap_names_dynamic_index(const HostModule *module, const char *name);

/* The shortest name of this ending that the module defines, or NULL. */
const char *heap_names_ending_with(const HostModule *module, const char *ending);
