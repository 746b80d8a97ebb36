/*
 * A split unit's ranges count from its skeleton's address. libdw knows that only for a .dwo file
 * that it has opened itself, and otherwise begins each list with a base of 0. It does take the
 * caller's base when it goes on from a position other than 0.
 */
#include "converter/symbols/dwarf/ranges.h"

static Dwarf_Addr base_of_split_unit(const Unit *unit)
{
	Dwarf_Addr base;

	return dwarf_lowpc(&unit->skeleton->root, &base) == 0 ? base : 0;
}

static ptrdiff_t position_of_split_list(const Unit *unit, Dwarf_Attribute *list)
{
	/* Its table of positions follows the section's header. */
	uint64_t table = unit->offset_size == 8 ? 20 : 12;
	Cursor positions = debug_file_cursor(unit->file, DEBUG_RNGLISTS, table);
	Dwarf_Word number = 0;

	unit_expect(unit, dwarf_formudata(list, &number) == 0);
	if (list->form != DW_FORM_rnglistx)
		return (ptrdiff_t)number;
	cursor_bytes(&positions, MIN(number, UINT32_MAX) * unit->offset_size);
	number = table + cursor_uint(&positions, unit->offset_size);
	return unit_expect(unit, !positions.failed) ? (ptrdiff_t)number : 0;
}

Ranges ranges_of(const Die *die)
{
	Ranges ranges = { .die = *die };
	Dwarf_Attribute list;

	if (die->unit->skeleton && dwarf_attr(&ranges.die.entry, DW_AT_ranges, &list)) {
		ranges.base = base_of_split_unit(die->unit);
		ranges.position = position_of_split_list(die->unit, &list);
	}
	return ranges;
}

bool ranges_next(Ranges *ranges)
{
	const Unit *unit = ranges->die.unit;
	ptrdiff_t from = ranges->position;
	Dwarf_Addr base = ranges->base;

	ranges->position =
		dwarf_ranges(&ranges->die.entry, from, &ranges->base, &ranges->start, &ranges->end);
	/* libdw takes a pair of addresses that it cannot read for none. */
	if (from == 0 && ranges->position == 0)
		unit_expect(unit, !die_has(&ranges->die, DW_AT_high_pc));
	/* In DWARF 4, a split unit's first list does lie at position 0. */
	if (from == 0 && ranges->base == 0) {
		ranges->base = base;
		ranges->start += base;
		ranges->end += base;
	}
	return unit_expect(unit, ranges->position >= 0) && ranges->position > 0 &&
	       unit_spend(unit, COST_STEPS, 1);
}
