/* Debugging information entries: the nodes of a unit's tree. */
#pragma once

#include "converter/symbols/dwarf/unit.h"

/* Entries nested deeper than this count as damage. */
enum { MAX_DIE_DEPTH = 1024 };

typedef struct {
	Unit *unit;
	uint64_t offset;
	uint64_t end; /* where its first child or its next sibling is */
	uint16_t tag;
	bool has_children;
	uint32_t attributes;
	Value values[ATTRIBUTE_COUNT]; /* only those in `attributes` are set */
} Die;

/* Goes through entries in the order in which they are stored. */
typedef struct {
	Unit *unit;
	Cursor cursor;
	const Abbrev *unread; /* the current entry's, while its fields lie ahead */
	uint64_t offset;      /* of the current entry */
	int depth;            /* of the current entry; the first has 0 */
	int next_depth;
} DieWalk;

/* Reads the root entry and fills in the unit from it, at less cost than a walk. */
bool die_read_root(Unit *unit, Die *root);

bool die_read_at(Unit *unit, uint64_t offset, Die *die);

/* Reads the entry that an attribute refers to, which may be in another unit or file. */
bool die_follow(const Die *die, Attribute attribute, Die *target);

/* A walk over the entry at `offset` and all below it. */
DieWalk die_walk_from(Unit *unit, uint64_t offset);

/* Steps to the next entry and gives its shape, or NULL at the end. */
const Abbrev *die_walk_next(DieWalk *walk);

/* Reads the current entry, at most once. Entries that are not read cost much less. */
void die_walk_read(DieWalk *walk, Die *die);

/* Jumps over the children of the entry just read, if it says where they end. */
void die_walk_try_to_skip(DieWalk *walk, const Die *die);

static inline bool die_has(const Die *die, Attribute attribute)
{
	return die->attributes & 1u << attribute;
}

static inline uint64_t die_number(const Die *die, Attribute attribute)
{
	return die_has(die, attribute) ? die->values[attribute].number : 0;
}

static inline const char *die_string(const Die *die, Attribute attribute)
{
	return die_has(die, attribute) ? unit_string(die->unit, die->values[attribute]) : NULL;
}

/* Unlike its offset, this tells an entry from those of other files. */
static inline const void *die_identity(const Die *die)
{
	return die->unit->file->sections.at[DEBUG_INFO].data + die->offset;
}
