#include "converter/symbols/dwarf/unit.h"

#include <stdlib.h>

#include "common/base/error.h"

static bool read_header(Cursor *info, Unit *unit)
{
	Encoding *encoding = &unit->encoding;

	unit->offset = info->position;
	Cursor header = cursor_slice(info, form_read_length(info, encoding));
	unit->end = info->position;
	unit->type = DW_UT_compile;
	encoding->version = cursor_u16(&header);
	if (encoding->version >= 5) {
		unit->type = cursor_u8(&header);
		encoding->address_size = cursor_u8(&header);
	}
	unit->abbrev_offset = cursor_uint(&header, encoding->offset_size);
	if (encoding->version < 5)
		encoding->address_size = cursor_u8(&header);
	if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
		unit->dwo_id = cursor_u64(&header);
	else if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
		cursor_bytes(&header, sizeof(uint64_t) + encoding->offset_size);
	unit->root = unit->end - cursor_remaining(&header);
	return !header.failed && encoding->version >= 2 && encoding->version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

static void clear_unit(void *data)
{
	Unit *unit = data;

	abbrev_table_clear(&unit->abbrevs);
	g_clear_pointer(&unit->source_files, g_array_unref);
	g_clear_pointer(&unit->nesting, g_array_unref);
}

DebugFile *debug_file_new(DebugSections *sections)
{
	DebugFile *file = g_new0(DebugFile, 1);

	file->sections = *sections;
	*sections = (DebugSections){ 0 };
	file->units = g_array_new(FALSE, FALSE, sizeof(Unit));
	g_array_set_clear_func(file->units, clear_unit);
	for (Cursor info = file->sections.at[DEBUG_INFO]; cursor_remaining(&info);) {
		Unit unit = { .file = file };

		if (!unit_expect(&unit, read_header(&info, &unit)))
			break;
		g_array_append_val(file->units, unit);
	}
	return file;
}

DebugFile *debug_file_load(const ElfImage *image, const char *path, GError **error)
{
	DebugSections sections;

	return debug_sections_load(&sections, image, path, false, error) ? debug_file_new(&sections)
	                                                                 : NULL;
}

void debug_file_free(DebugFile *file)
{
	if (!file)
		return;
	g_array_unref(file->units);
	debug_sections_clear(&file->sections);
	g_free(file);
}

bool debug_file_check(const DebugFile *file, GError **error)
{
	return !file || !file->damaged ||
	       fail(error, ERROR_CORRUPT, "%s is damaged: its debug information cannot be read",
	            file->sections.path);
}

static int compare_with_unit(const void *key, const void *element)
{
	uint64_t offset = *(const uint64_t *)key;
	const Unit *unit = element;

	return offset < unit->offset ? -1 : offset >= unit->end;
}

Unit *debug_file_unit_at(const DebugFile *file, uint64_t offset)
{
	if (file->units->len == 0)
		return NULL;
	return bsearch(&offset, file->units->data, file->units->len, sizeof(Unit),
	               compare_with_unit);
}

Cursor debug_file_cursor(const DebugFile *file, DebugSection section, uint64_t offset)
{
	Cursor cursor = file->sections.at[section];

	cursor_seek(&cursor, offset);
	return cursor;
}

uint64_t unit_table_entry(const Unit *unit, DebugSection section, uint64_t base, uint64_t index,
                          size_t size)
{
	Cursor table = debug_file_cursor(unit->file, section, base);

	cursor_bytes(&table, MIN(index, UINT32_MAX) * size);
	uint64_t entry = cursor_uint(&table, size);
	unit_expect(unit, !table.failed);
	return entry;
}

static const char *string_at(const Unit *unit, const DebugFile *file, DebugSection section,
                             uint64_t offset)
{
	Cursor cursor = debug_file_cursor(file, section, offset);
	const char *text = cursor_string(&cursor);

	return unit_expect(unit, !cursor.failed) ? text : NULL;
}

const char *unit_string(const Unit *unit, Value value)
{
	switch (value.form) {
	case DW_FORM_string:
		return value.text;
	case DW_FORM_strp:
		return string_at(unit, unit->file, DEBUG_STR, value.number);
	case DW_FORM_line_strp:
		return string_at(unit, unit->file, DEBUG_LINE_STR, value.number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		if (!unit_expect(unit, unit->file->supplement))
			return NULL;
		return string_at(unit, unit->file->supplement, DEBUG_STR, value.number);
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return string_at(unit, unit->file, DEBUG_STR,
		                 unit_table_entry(unit, DEBUG_STR_OFFSETS, unit->str_offsets_base,
		                                  value.number, unit->encoding.offset_size));
	default:
		unit_expect(unit, false);
		return NULL;
	}
}

uint64_t unit_indexed_address(const Unit *unit, uint64_t index)
{
	const Unit *linked = unit->skeleton ? unit->skeleton : unit;

	return unit_table_entry(linked, DEBUG_ADDR, linked->addr_base, index,
	                        linked->encoding.address_size);
}

uint64_t unit_address(const Unit *unit, Value value)
{
	return value.form == DW_FORM_addr ? value.number : unit_indexed_address(unit, value.number);
}
