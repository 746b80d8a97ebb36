#include "converter/symbols/dwarf/checksums.h"

#include "converter/symbols/dwarf/line_table.h"

enum { MD5_SIZE = 16 };

static void skip_value(Cursor *entries, uint64_t form, const LineTable *table)
{
	switch (form) {
	case DW_FORM_string:
		cursor_string(entries);
		break;
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		cursor_bytes(entries, table->offset_size);
		break;
	case DW_FORM_udata:
		cursor_uleb(entries);
		break;
	case DW_FORM_data1:
	case DW_FORM_data2:
		cursor_bytes(entries, form == DW_FORM_data1 ? 1 : 2);
		break;
	case DW_FORM_data16:
		cursor_bytes(entries, MD5_SIZE);
		break;
	default:
		entries->failed = true;
	}
}

/* Steps through a list of folders or of files, up to the checksum of the entry that is wanted. */
static const uint8_t *walk_list(Cursor *list, const LineTable *table, uint64_t wanted)
{
	uint8_t field_count = cursor_u8(list);
	const Cursor first_field = *list;

	for (int i = 0; i < 2 * field_count; i++)
		cursor_uleb(list);
	uint64_t count = cursor_uleb(list);

	for (uint64_t entry = 0; field_count && entry < count && entry <= wanted && !list->failed;
	     entry++) {
		Cursor fields = first_field;

		for (int i = 0; i < field_count; i++) {
			uint64_t content = cursor_uleb(&fields), form = cursor_uleb(&fields);

			if (entry == wanted && content == DW_LNCT_MD5 && form == DW_FORM_data16)
				return cursor_bytes(list, MD5_SIZE);
			skip_value(list, form, table);
		}
	}
	return NULL;
}

char *source_file_checksum(Unit *unit, uint64_t number)
{
	static const uint8_t none[MD5_SIZE];
	LineTable table;

	if (!line_table_find(unit->skeleton ?: unit, &table) || table.version < 5)
		return NULL;
	Cursor lists = table.lists;

	walk_list(&lists, &table, UINT64_MAX);
	const uint8_t *md5 = walk_list(&lists, &table, number);

	if (!unit_spend(unit, COST_STEPS, lists.position) || !md5 || !memcmp(md5, none, MD5_SIZE))
		return NULL;
	GString *hex = g_string_new(NULL);

	for (int i = 0; i < MD5_SIZE; i++)
		g_string_append_printf(hex, "%02x", md5[i]);
	return g_string_free(hex, FALSE);
}
