/* Reads Go's gob encoding, whose streams describe their own types. A fault fails the cursor. */
#pragma once

#include <glib.h>

#include "common/base/cursor.h"

typedef int64_t GobType;

typedef struct {
	Cursor cursor;
	GHashTable *types;
} Gob;

/* A place in a struct. Start with { type }. */
typedef struct {
	GobType type;
	uint64_t number; /* of the current field, from 1 */
	const char *name;
	GobType field_type;
} GobField;

/* Reads the definitions, and stops at the first value, whose type it gives. */
GobType gob_init(Gob *gob, Cursor stream);
void gob_clear(Gob *gob);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gob, gob_clear)

uint64_t gob_uint(Gob *gob);

/* A string or a slice of bytes. */
Cursor gob_bytes(Gob *gob);

/* Whether the struct has another field, whose value must then be read or skipped. */
bool gob_next_field(Gob *gob, GobField *field);

/* Whether a slice or a map has another element. `left` starts as gob_uint(). Skips a map's key. */
bool gob_next_element(Gob *gob, GobType type, uint64_t *left, GobType *element);

void gob_skip(Gob *gob, GobType type);
