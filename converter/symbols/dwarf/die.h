/* Debugging information entries, the nodes of a unit's tree, as libdw reads them. */
#pragma once

#include "converter/symbols/dwarf/unit.h"

/* Entries nested deeper than this count as damage. */
enum { MAX_DIE_DEPTH = 1024 };

/* Where an entry lies in memory. Unlike its offset, this tells it from those of other files. */
typedef const uint8_t *DieId;

typedef struct {
	Unit *unit;
	Dwarf_Die entry;
	int tag;
} Die;

/* Goes through an entry and those below it, in the order in which they are stored. */
typedef struct {
	Die die;
	int depth; /* the first entry has 0 */
} DieWalk;

/* Gives only the root, at less cost than the others. */
bool die_read_root(Unit *unit, Die *root);

bool die_read_at(Unit *unit, DieId id, Die *die);

/* Reads the entry that an attribute refers to, which may be in another unit or file. */
bool die_follow(const Die *die, unsigned attribute, Die *target);

/* Steps to the first child if `descend`, or else past all children. False at the end. */
bool die_walk_next(DieWalk *walk, bool descend);

bool die_has(const Die *die, unsigned attribute);
bool die_has_children(const Die *die);

/* For an attribute that is absent, these give 0, false and NULL. */
uint64_t die_number(const Die *die, unsigned attribute);
bool die_flag(const Die *die, unsigned attribute);
const char *die_string(const Die *die, unsigned attribute);

/* Under its standard name or its older one. */
const char *die_linkage_name(const Die *die);

/* Of the unit's root. */
unsigned unit_language(Unit *unit);
const char *unit_producer(Unit *unit);
const char *unit_comp_dir(Unit *unit);
const char *unit_dwo_name(Unit *unit);
bool language_is_cxx(unsigned language);

/* Whether DWARF has each function's symbol. It lacks Fortran's MAIN__, and many of D and Zig. */
bool language_spells_its_symbols(unsigned language);

static inline DieId die_id(const Die *die)
{
	return die->entry.addr;
}
