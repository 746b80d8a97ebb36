#include "converter/symbols/dwarf/ranges.h"

static bool is_address(unsigned form)
{
	return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static void open_list(Ranges *ranges, Value value)
{
	const Unit *unit = ranges->unit, *skeleton = unit->skeleton;
	uint64_t offset = value.number;

	ranges->base = unit->base_address;
	if (unit->encoding.version < 5) {
		ranges->kind = RANGES_PAIRS;
		ranges->list = skeleton ? debug_file_cursor(skeleton->file, DEBUG_RANGES,
		                                            skeleton->gnu_ranges_base + offset)
		                        : debug_file_cursor(unit->file, DEBUG_RANGES, offset);
		return;
	}
	if (value.form == DW_FORM_rnglistx)
		offset = unit->rnglists_base + unit_table_entry(unit, DEBUG_RNGLISTS,
		                                                unit->rnglists_base, value.number,
		                                                unit->encoding.offset_size);
	ranges->kind = RANGES_ENTRIES;
	ranges->list = debug_file_cursor(unit->file, DEBUG_RNGLISTS, offset);
}

Ranges ranges_of(const Die *die)
{
	Ranges ranges = { .unit = die->unit };

	if (die_has(die, AT_RANGES)) {
		open_list(&ranges, die->values[AT_RANGES]);
	} else if (die_has(die, AT_LOW_PC) && die_has(die, AT_HIGH_PC)) {
		Value high = die->values[AT_HIGH_PC];

		ranges.kind = RANGES_SINGLE;
		ranges.start = unit_address(die->unit, die->values[AT_LOW_PC]);
		ranges.end = is_address(high.form) ? unit_address(die->unit, high)
		                                   : ranges.start + high.number;
	}
	return ranges;
}

static uint64_t read_address(Ranges *ranges)
{
	return cursor_uint(&ranges->list, ranges->unit->encoding.address_size);
}

static uint64_t read_indexed_address(Ranges *ranges)
{
	return unit_indexed_address(ranges->unit, cursor_uleb(&ranges->list));
}

/* .debug_ranges, up to DWARF 4. */
static bool next_pair(Ranges *ranges)
{
	uint64_t sets_base = ranges->unit->encoding.address_size == 8 ? UINT64_MAX : UINT32_MAX;

	for (;;) {
		uint64_t start = read_address(ranges), end = read_address(ranges);

		if (start != sets_base) {
			ranges->start = ranges->base + start;
			ranges->end = ranges->base + end;
			return start || end;
		}
		ranges->base = end;
	}
}

/* .debug_rnglists, since DWARF 5. */
static bool next_entry(Ranges *ranges)
{
	for (;;) {
		switch (cursor_u8(&ranges->list)) {
		case DW_RLE_end_of_list:
			return false;
		case DW_RLE_base_addressx:
			ranges->base = read_indexed_address(ranges);
			continue;
		case DW_RLE_base_address:
			ranges->base = read_address(ranges);
			continue;
		case DW_RLE_startx_endx:
			ranges->start = read_indexed_address(ranges);
			ranges->end = read_indexed_address(ranges);
			return true;
		case DW_RLE_startx_length:
			ranges->start = read_indexed_address(ranges);
			ranges->end = ranges->start + cursor_uleb(&ranges->list);
			return true;
		case DW_RLE_offset_pair:
			ranges->start = ranges->base + cursor_uleb(&ranges->list);
			ranges->end = ranges->base + cursor_uleb(&ranges->list);
			return true;
		case DW_RLE_start_end:
			ranges->start = read_address(ranges);
			ranges->end = read_address(ranges);
			return true;
		case DW_RLE_start_length:
			ranges->start = read_address(ranges);
			ranges->end = ranges->start + cursor_uleb(&ranges->list);
			return true;
		default:
			ranges->list.failed = true;
			return false;
		}
	}
}

bool ranges_next(Ranges *ranges)
{
	if (ranges->kind == RANGES_DONE)
		return false;
	if (ranges->kind == RANGES_SINGLE) {
		ranges->kind = RANGES_DONE;
		return true;
	}
	bool found = ranges->kind == RANGES_PAIRS ? next_pair(ranges) : next_entry(ranges);

	return unit_expect(ranges->unit, !ranges->list.failed) && found;
}
