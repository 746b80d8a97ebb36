/* A kernel's symbols, from /proc/kallsyms or a copy of it. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	uint64_t address;
	const char *name;   /* NULL for data */
	const char *module; /* as "[ext4]"; NULL for the kernel itself */
} KernelSymbol;

typedef struct Kallsyms Kallsyms;

/* NULL if the file cannot be read, or hides its addresses. */
Kallsyms *kallsyms_load(const char *path);
void kallsyms_free(Kallsyms *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kallsyms, kallsyms_free)

/* Or 0. */
uint64_t kallsyms_address_of(const Kallsyms *symbols, const char *name);

/* The last function at or before the address, or NULL. */
const KernelSymbol *kallsyms_find(const Kallsyms *symbols, uint64_t address);
