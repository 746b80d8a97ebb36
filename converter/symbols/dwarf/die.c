#include "converter/symbols/dwarf/die.h"

static Cursor cursor_in_unit(const Unit *unit, uint64_t offset)
{
	Cursor cursor = cursor_over(unit->file->sections.at[DEBUG_INFO].data, unit->end);

	cursor_seek(&cursor, offset);
	cursor.failed |= offset < unit->root;
	return cursor;
}

static void load_abbrevs(Unit *unit, uint64_t last_code)
{
	Cursor cursor = debug_file_cursor(unit->file, DEBUG_ABBREV, unit->abbrev_offset);

	unit_expect(unit, abbrev_table_init(&unit->abbrevs, cursor, unit->encoding, last_code));
}

static const Field *fields_of(const Unit *unit, const Abbrev *abbrev)
{
	return abbrev->field_count
	               ? &g_array_index(unit->abbrevs.fields, Field, abbrev->first_field)
	               : NULL;
}

static void skip_fields(DieWalk *walk, const Abbrev *abbrev)
{
	if (abbrev->size != FORM_SIZE_VARIES) {
		cursor_bytes(&walk->cursor, abbrev->size);
		return;
	}
	const Field *fields = fields_of(walk->unit, abbrev);
	for (unsigned i = 0; i < abbrev->field_count; i++) {
		if (fields[i].size == FORM_SIZE_VARIES)
			form_read(&walk->cursor, fields[i].form, walk->unit->encoding);
		else
			cursor_bytes(&walk->cursor, fields[i].size);
	}
}

DieWalk die_walk_from(Unit *unit, uint64_t offset)
{
	if (!unit->abbrevs.abbrevs) {
		Die root;

		die_read_root(unit, &root);
		load_abbrevs(unit, 0);
	}
	return (DieWalk){ .unit = unit, .cursor = cursor_in_unit(unit, offset), .depth = -1 };
}

const Abbrev *die_walk_next(DieWalk *walk)
{
	if (walk->unread)
		skip_fields(walk, g_steal_pointer(&walk->unread));
	while (cursor_remaining(&walk->cursor) && (walk->next_depth > 0 || walk->depth < 0)) {
		walk->offset = walk->cursor.position;
		uint64_t code = cursor_uleb(&walk->cursor);

		if (code == 0 && walk->next_depth > 0) {
			walk->next_depth--;
			continue;
		}
		const Abbrev *abbrev = abbrev_table_find(&walk->unit->abbrevs, code);
		if (!abbrev || walk->next_depth >= MAX_DIE_DEPTH) {
			walk->cursor.failed = true;
			break;
		}
		walk->depth = walk->next_depth;
		walk->next_depth += abbrev->has_children;
		walk->unread = abbrev;
		return abbrev;
	}
	unit_expect(walk->unit, !walk->cursor.failed);
	return NULL;
}

void die_walk_read(DieWalk *walk, Die *die)
{
	const Abbrev *abbrev = g_steal_pointer(&walk->unread);
	const Field *fields = fields_of(walk->unit, abbrev);

	die->unit = walk->unit;
	die->offset = walk->offset;
	die->tag = abbrev->tag;
	die->has_children = abbrev->has_children;
	die->attributes = abbrev->attributes;
	for (unsigned i = 0; i < abbrev->field_count; i++) {
		Value value = form_read(&walk->cursor, fields[i].form, walk->unit->encoding);

		if (fields[i].form == DW_FORM_implicit_const)
			value.number = fields[i].constant;
		die->values[fields[i].attribute] = value;
	}
	die->end = walk->cursor.position;
	if (!unit_expect(walk->unit, !walk->cursor.failed))
		die->attributes = 0;
}

static bool is_within_unit(unsigned form)
{
	return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
}

void die_walk_try_to_skip(DieWalk *walk, const Die *die)
{
	if (!die->has_children || !die_has(die, AT_SIBLING) ||
	    !is_within_unit(die->values[AT_SIBLING].form))
		return;
	uint64_t sibling = die->unit->offset + die_number(die, AT_SIBLING);

	if (unit_expect(die->unit, sibling >= die->end)) {
		cursor_seek(&walk->cursor, sibling);
		walk->next_depth = walk->depth;
	}
}

bool die_read_at(Unit *unit, uint64_t offset, Die *die)
{
	DieWalk walk = die_walk_from(unit, offset);

	if (!unit_expect(unit, die_walk_next(&walk)))
		return false;
	die_walk_read(&walk, die);
	return true;
}

static void adopt_root(Unit *unit, const Die *root)
{
	unit->language = die_number(root, AT_LANGUAGE);
	if (die_has(root, AT_DWO_ID))
		unit->dwo_id = die_number(root, AT_DWO_ID);
	if (unit->skeleton) {
		/* Its tables begin its sections, after the header that they have since DWARF 5. */
		unsigned length_size = unit->encoding.offset_size == 8 ? 12 : 4;

		unit->str_offsets_base = unit->encoding.version >= 5 ? length_size + 4 : 0;
		unit->rnglists_base = length_size + 8;
		unit->base_address = unit->skeleton->base_address;
		return;
	}
	unit->has_lines = die_has(root, AT_STMT_LIST);
	unit->line_offset = die_number(root, AT_STMT_LIST);
	unit->str_offsets_base = die_number(root, AT_STR_OFFSETS_BASE);
	unit->addr_base = die_number(root, AT_ADDR_BASE);
	unit->rnglists_base = die_number(root, AT_RNGLISTS_BASE);
	unit->gnu_ranges_base = die_number(root, AT_GNU_RANGES_BASE);
	unit->comp_dir = die_string(root, AT_COMP_DIR);
	unit->dwo_name = die_string(root, AT_DWO_NAME);
	if (die_has(root, AT_LOW_PC))
		unit->base_address = unit_address(unit, root->values[AT_LOW_PC]);
}

bool die_read_root(Unit *unit, Die *root)
{
	Cursor code = cursor_in_unit(unit, unit->root);
	bool had_abbrevs = unit->abbrevs.abbrevs;

	if (!had_abbrevs)
		load_abbrevs(unit, cursor_uleb(&code));
	bool found = die_read_at(unit, unit->root, root);
	if (found)
		adopt_root(unit, root);
	if (!had_abbrevs)
		abbrev_table_clear(&unit->abbrevs);
	return found;
}

bool die_follow(const Die *die, Attribute attribute, Die *target)
{
	if (!die_has(die, attribute))
		return false;
	Value value = die->values[attribute];
	Unit *from = die->unit, *to = NULL;

	if (is_within_unit(value.form))
		return die_read_at(from, from->offset + value.number, target);
	if (value.form == DW_FORM_ref_sig8)
		return false; /* type units hold no code */
	if (value.form == DW_FORM_ref_addr)
		to = debug_file_unit_at(from->file, value.number);
	else if (from->file->supplement)
		to = debug_file_unit_at(from->file->supplement, value.number);
	return unit_expect(from, to) && die_read_at(to, value.number, target);
}
