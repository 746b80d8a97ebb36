#include "converter/symbols/dwarf/split.h"

/* The row of the package's index, counting from 1, or 0. Steps over the hash table. */
static uint32_t find_row(Cursor *index, uint64_t slot_count, uint64_t dwo_id)
{
	Cursor ids = cursor_slice(index, slot_count * sizeof(uint64_t));
	Cursor rows = cursor_slice(index, slot_count * sizeof(uint32_t));
	uint64_t slot = dwo_id, stride = dwo_id >> 32 | 1;

	for (uint64_t tries = 0; tries < slot_count && !index->failed; tries++, slot += stride) {
		cursor_seek(&ids, slot % slot_count * sizeof(uint64_t));
		cursor_seek(&rows, slot % slot_count * sizeof(uint32_t));
		uint32_t row = cursor_u32(&rows);

		if (row == 0 || cursor_u64(&ids) == dwo_id)
			return row;
	}
	return 0;
}

static Cursor *section_of_column(DebugSections *sections, uint32_t column, uint16_t version)
{
	if (column == DW_SECT_INFO)
		return &sections->at[DEBUG_INFO];
	if (column == DW_SECT_ABBREV)
		return &sections->at[DEBUG_ABBREV];
	if (column == DW_SECT_STR_OFFSETS)
		return &sections->at[DEBUG_STR_OFFSETS];
	return column == DW_SECT_RNGLISTS && version >= 5 ? &sections->at[DEBUG_RNGLISTS] : NULL;
}

/* Narrows a package's sections to what one .dwo file brought. */
static bool narrow_to_unit(DebugSections *sections, uint64_t dwo_id)
{
	Cursor index = sections->at[DEBUG_CU_INDEX];
	uint16_t version = cursor_u32(&index);
	uint64_t row_size = (uint64_t)cursor_u32(&index) * sizeof(uint32_t);
	uint32_t row_count = cursor_u32(&index);
	uint32_t row = find_row(&index, cursor_u32(&index), dwo_id);
	Cursor columns = cursor_slice(&index, row_size);
	Cursor offsets = cursor_slice(&index, row_size * row_count);
	Cursor sizes = cursor_slice(&index, row_size * row_count);

	if (row == 0)
		return false;
	cursor_seek(&offsets, row_size * (row - 1));
	cursor_seek(&sizes, row_size * (row - 1));
	while (cursor_remaining(&columns)) {
		Cursor *section = section_of_column(sections, cursor_u32(&columns), version);
		uint32_t offset = cursor_u32(&offsets), size = cursor_u32(&sizes);

		if (section && section->data) {
			cursor_seek(section, offset);
			*section = cursor_slice(section, size);
		}
	}
	return !sizes.failed;
}

/* What the program's own section has from the place that the skeleton names, if it names one. */
static Cursor lend(Unit *skeleton, DebugSection section, unsigned base_attribute)
{
	Dwarf_Attribute attribute;
	Dwarf_Word base = 0;

	if (dwarf_attr(&skeleton->root, base_attribute, &attribute) &&
	    dwarf_formudata(&attribute, &base) != 0)
		return (Cursor){ 0 };
	Cursor rest = debug_file_cursor(skeleton->file, section, base);

	return cursor_slice(&rest, cursor_remaining(&rest));
}

Unit *split_unit_open(const DebugSections *sections, Unit *skeleton, GError **error)
{
	DebugSections own = *sections;

	if (own.storage[DEBUG_CU_INDEX] && !narrow_to_unit(&own, skeleton->dwo_id))
		return NULL;
	for (DebugSection id = 0; id < DEBUG_SECTION_COUNT; id++)
		if (own.storage[id])
			g_bytes_ref(own.storage[id]);
	/*
	 * libdw cannot be told which skeleton a unit has, but finds the same in its own sections.
	 */
	own.at[DEBUG_ADDR] = lend(skeleton, DEBUG_ADDR,
	                          skeleton->version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base);
	own.at[DEBUG_RANGES] = lend(skeleton, DEBUG_RANGES, DW_AT_GNU_ranges_base);
	DebugFile *file = debug_file_new(&own);
	Unit *match = NULL;

	for (guint i = 0; i < file->units->len; i++) {
		Unit *unit = &g_array_index(file->units, Unit, i);

		unit->skeleton = skeleton;
		if (!match && unit->dwo_id == skeleton->dwo_id && unit_open(unit))
			match = unit;
	}
	/* Any number of skeletons can name the same unit. */
	if (debug_file_check(file, error) && match &&
	    unit_spend(skeleton, COST_MEMORY, file->spent[COST_MEMORY]))
		return match;
	debug_file_free(file);
	return NULL;
}
