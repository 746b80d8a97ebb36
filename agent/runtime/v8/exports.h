/* The symbols that a build of V8 has for debuggers. Stripping leaves them. */
#pragma once

#include "common/elf/image.h"

typedef struct V8Exports V8Exports;

/* NULL if the file has none. The image must stay open. */
V8Exports *v8_exports_read(const ElfImage *image);
void v8_exports_free(V8Exports *exports);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(V8Exports, v8_exports_free)

/*
 * The value of a constant, or -1. `name` lacks "v8dbg_", and for a field or a type also the last
 * part, which changes between versions: "class_Script__name", "type_Script".
 */
int32_t v8_exports_constant(const V8Exports *exports, const char *name);

int32_t v8_exports_major_version(const V8Exports *exports);
int32_t v8_exports_minor_version(const V8Exports *exports);

/* Visits the symbols of `table` that begin with `prefix`. It holds little of the file at a time. */
typedef void (*PrefixVisitor)(void *context, const char *name, uint64_t address);
void v8_visit_symbols(const ElfImage *image, const char *table, const char *const *prefixes,
                      PrefixVisitor visit, void *context);
