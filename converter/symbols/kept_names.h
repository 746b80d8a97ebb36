/*
 * For one profile after another of the same programs: each address is looked up once, and files
 * stay open for the addresses that are new. What has not been needed for a while is let go.
 */
#pragma once

#include "converter/symbols/module_names.h"

typedef struct KeptNames KeptNames;
typedef struct KeptModule KeptModule;

KeptNames *kept_names_new(void);
void kept_names_free(KeptNames *kept);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeptNames, kept_names_free)

/* The result, and all that it gives, is valid until the next kept_names_trim(). */
KeptModule *kept_names_use(KeptNames *kept, Build build);

/* Call it after each profile. */
void kept_names_trim(KeptNames *kept);

/* For ModuleNames.kept_files. */
GArray **kept_module_files(KeptModule *module);

/* Takes over the result of a search. */
void kept_module_add(KeptModule *module, ModuleNames *names);

/* The search that had this address, or the one with the richest source. NULL if there is none. */
const ModuleNames *kept_module_find(const KeptModule *module, uint64_t address);
const ModuleNames *kept_module_best(const KeptModule *module);
