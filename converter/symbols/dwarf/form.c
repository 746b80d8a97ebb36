#include "converter/symbols/dwarf/form.h"

int form_size(unsigned form, Encoding encoding)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding.address_size;
	case DW_FORM_ref_addr:
		return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding.offset_size;
	default:
		return FORM_SIZE_VARIES;
	}
}

static void read_varying(Cursor *cursor, Value *value)
{
	switch (value->form) {
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value->number = cursor_uleb(cursor);
		break;
	case DW_FORM_sdata:
		value->number = cursor_sleb(cursor);
		break;
	case DW_FORM_string:
		value->text = cursor_string(cursor);
		break;
	case DW_FORM_block1:
		cursor_bytes(cursor, cursor_u8(cursor));
		break;
	case DW_FORM_block2:
		cursor_bytes(cursor, cursor_u16(cursor));
		break;
	case DW_FORM_block4:
		cursor_bytes(cursor, cursor_u32(cursor));
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		cursor_bytes(cursor, cursor_uleb(cursor));
		break;
	default:
		cursor->failed = true;
	}
}

Value form_read(Cursor *cursor, unsigned form, Encoding encoding)
{
	Value value = { .form = form == DW_FORM_indirect ? cursor_uleb(cursor) : form };
	int size = form_size(value.form, encoding);

	/* The common sizes are spelled out, since a constant size makes the read one load. */
	if (size == 4)
		value.number = cursor_u32(cursor);
	else if (size == 1)
		value.number = cursor_u8(cursor);
	else if (size == 8)
		value.number = cursor_u64(cursor);
	else if (size == FORM_SIZE_VARIES)
		read_varying(cursor, &value);
	else if (size == 0)
		value.number = 1; /* a flag that is set by being there */
	else if (size < 8)
		value.number = cursor_uint(cursor, size);
	else
		cursor_bytes(cursor, size);
	return value;
}

uint64_t form_read_length(Cursor *cursor, Encoding *encoding)
{
	uint32_t length = cursor_u32(cursor);

	encoding->offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? cursor_u64(cursor) : length;
}
