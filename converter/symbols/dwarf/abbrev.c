#include "converter/symbols/dwarf/abbrev.h"

#include <stdlib.h>

enum { MAX_FIELDS = 256 };

static Attribute attribute_of(uint64_t name)
{
	static const uint8_t standard[] = {
		[DW_AT_name] = AT_NAME,
		[DW_AT_linkage_name] = AT_LINKAGE_NAME,
		[DW_AT_low_pc] = AT_LOW_PC,
		[DW_AT_high_pc] = AT_HIGH_PC,
		[DW_AT_ranges] = AT_RANGES,
		[DW_AT_abstract_origin] = AT_ABSTRACT_ORIGIN,
		[DW_AT_specification] = AT_SPECIFICATION,
		[DW_AT_sibling] = AT_SIBLING,
		[DW_AT_decl_file] = AT_DECL_FILE,
		[DW_AT_decl_line] = AT_DECL_LINE,
		[DW_AT_call_file] = AT_CALL_FILE,
		[DW_AT_call_line] = AT_CALL_LINE,
		[DW_AT_type] = AT_TYPE,
		[DW_AT_external] = AT_EXTERNAL,
		[DW_AT_artificial] = AT_ARTIFICIAL,
		[DW_AT_language] = AT_LANGUAGE,
		[DW_AT_comp_dir] = AT_COMP_DIR,
		[DW_AT_stmt_list] = AT_STMT_LIST,
		[DW_AT_str_offsets_base] = AT_STR_OFFSETS_BASE,
		[DW_AT_addr_base] = AT_ADDR_BASE,
		[DW_AT_rnglists_base] = AT_RNGLISTS_BASE,
		[DW_AT_dwo_name] = AT_DWO_NAME,
	};

	switch (name) {
	case DW_AT_MIPS_linkage_name:
		return AT_LINKAGE_NAME;
	case DW_AT_GNU_addr_base:
		return AT_ADDR_BASE;
	case DW_AT_GNU_ranges_base:
		return AT_GNU_RANGES_BASE;
	case DW_AT_GNU_dwo_name:
		return AT_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return AT_DWO_ID;
	default:
		return name < G_N_ELEMENTS(standard) ? standard[name] : AT_IGNORED;
	}
}

static void read_fields(Cursor *cursor, Encoding encoding, Abbrev *abbrev, GArray *table_fields)
{
	Field fields[MAX_FIELDS];

	for (;;) {
		uint64_t name = cursor_uleb(cursor), form = cursor_uleb(cursor);

		if (form > UINT16_MAX || abbrev->field_count == MAX_FIELDS)
			cursor->failed = true;
		if (cursor->failed || (name == 0 && form == 0))
			break;
		Field field = { form == DW_FORM_implicit_const ? cursor_sleb(cursor) : 0, form,
			        form_size(form, encoding), attribute_of(name) };

		if (field.size == FORM_SIZE_VARIES)
			abbrev->size = FORM_SIZE_VARIES;
		else if (abbrev->size != FORM_SIZE_VARIES)
			abbrev->size += field.size;
		abbrev->attributes |= 1u << field.attribute;
		fields[abbrev->field_count++] = field;
	}
	g_array_append_vals(table_fields, fields, abbrev->field_count);
}

static int compare_codes(const void *left, const void *right)
{
	const Abbrev *a = left, *b = right;

	return (a->code > b->code) - (a->code < b->code);
}

bool abbrev_table_init(AbbrevTable *table, Cursor cursor, Encoding encoding, uint64_t last)
{
	bool in_order = true;

	table->abbrevs = g_array_new(FALSE, FALSE, sizeof(Abbrev));
	table->fields = g_array_new(FALSE, FALSE, sizeof(Field));
	for (uint64_t code; (code = cursor_uleb(&cursor));) {
		Abbrev abbrev = { .code = code, .first_field = table->fields->len };

		abbrev.tag = cursor_uleb(&cursor);
		abbrev.has_children = cursor_u8(&cursor);
		read_fields(&cursor, encoding, &abbrev, table->fields);
		g_array_append_val(table->abbrevs, abbrev);
		in_order &= code == table->abbrevs->len;
		if (code == last)
			break;
	}
	if (!in_order)
		g_array_sort(table->abbrevs, compare_codes);
	return !cursor.failed;
}

void abbrev_table_clear(AbbrevTable *table)
{
	g_clear_pointer(&table->abbrevs, g_array_unref);
	g_clear_pointer(&table->fields, g_array_unref);
}

const Abbrev *abbrev_table_find(const AbbrevTable *table, uint64_t code)
{
	const Abbrev *abbrevs = (const Abbrev *)table->abbrevs->data;
	guint count = table->abbrevs->len;

	if (code - 1 < count && abbrevs[code - 1].code == code)
		return &abbrevs[code - 1];
	return count ? bsearch(&(Abbrev){ .code = code }, abbrevs, count, sizeof(Abbrev),
	                       compare_codes)
	             : NULL;
}
