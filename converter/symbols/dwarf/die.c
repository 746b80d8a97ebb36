#include "converter/symbols/dwarf/die.h"

/* libdw takes no const entries, but changes none whose tag has been read. */
static Dwarf_Die *entry_of(const Die *die)
{
	return (Dwarf_Die *)&die->entry;
}

static bool settle(Die *die)
{
	die->tag = dwarf_tag(&die->entry);
	return unit_expect(die->unit, die->tag != DW_TAG_invalid);
}

bool die_read_root(Unit *unit, Die *root)
{
	if (!unit_open_root(unit))
		return false;
	*root = (Die){ .unit = unit, .entry = unit->root };
	return settle(root);
}

bool die_read_at(Unit *unit, DieId id, Die *die)
{
	Die found = { .unit = unit, .entry = { .addr = (void *)id, .cu = unit->root.cu } };

	if (!unit_open(unit) || !settle(&found))
		return false;
	*die = found;
	return true;
}

bool die_follow(const Die *die, unsigned attribute, Die *target)
{
	const DebugFile *file = die->unit->file;
	Dwarf_Attribute link;
	Dwarf_Die entry;

	/* Type units hold no code. */
	if (!dwarf_attr(entry_of(die), attribute, &link) || link.form == DW_FORM_ref_sig8)
		return false;
	/* libdw 0.188 follows DWARF 5's links to a supplement within the file that has them. */
	if (link.form == (die->unit->offset_size == 8 ? DW_FORM_ref_sup8 : DW_FORM_ref_sup4))
		link.form = DW_FORM_GNU_ref_alt;
	if (!unit_expect(die->unit, dwarf_formref_die(&link, &entry)))
		return false;
	Unit *unit = debug_file_unit_of(link.form == DW_FORM_GNU_ref_alt ? file->supplement : file,
	                                &entry);

	return unit_expect(die->unit, unit) && die_read_at(unit, entry.addr, target);
}

/*
 * After the last child, this goes on from where libdw stopped. To ask for the parent's sibling
 * would pass the children again, once for each level above them.
 */
static bool leave_children(DieWalk *walk, DieId next)
{
	const Unit *unit = walk->die.unit;

	for (; next && next < unit->end && walk->depth > 0; next++, walk->depth--) {
		if (*next) {
			walk->die.entry = (Dwarf_Die){ .addr = (void *)next, .cu = unit->root.cu };
			return true;
		}
	}
	return false;
}

/* Without DW_AT_sibling, libdw reads all that lies below the entry. */
static int pass_over(Die *die, Dwarf_Die *next)
{
	enum { NEGLIGIBLE = 256 };
	int status = dwarf_siblingof(&die->entry, next);
	ptrdiff_t size = (next->addr ? (DieId)next->addr : die->unit->end) - die_id(die);

	if (size < NEGLIGIBLE || die_has(die, DW_AT_sibling))
		return status;
	return unit_spend(die->unit, COST_STEPS, size) ? status : -1;
}

bool die_walk_next(DieWalk *walk, bool descend)
{
	Die *die = &walk->die;
	Dwarf_Die next;
	int status = descend ? dwarf_child(&die->entry, &next) : 1;

	if (status == 0)
		walk->depth++;
	else if (status == 1 && walk->depth > 0)
		status = pass_over(die, &next);
	else if (status == 1)
		return false;
	if (!unit_expect(die->unit, status >= 0 && walk->depth < MAX_DIE_DEPTH))
		return false;
	if (status == 0)
		die->entry = next;
	return (status == 0 || leave_children(walk, next.addr)) && settle(die);
}

bool die_has(const Die *die, unsigned attribute)
{
	return dwarf_hasattr(entry_of(die), attribute);
}

bool die_has_children(const Die *die)
{
	return dwarf_haschildren(entry_of(die)) > 0;
}

uint64_t die_number(const Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number = 0;

	if (dwarf_attr(entry_of(die), attribute, &value))
		unit_expect(die->unit, dwarf_formudata(&value, &number) == 0);
	return number;
}

bool die_flag(const Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	bool flag = false;

	if (dwarf_attr(entry_of(die), attribute, &value))
		unit_expect(die->unit, dwarf_formflag(&value, &flag) == 0);
	return flag;
}

const char *die_string(const Die *die, unsigned attribute)
{
	Cursor strings = die->unit->file->sections.at[DEBUG_STR];
	Dwarf_Attribute value;

	if (!dwarf_attr(entry_of(die), attribute, &value))
		return NULL;
	const uint8_t *text = (const uint8_t *)dwarf_formstring(&value);
	/* libdw lets a string run past its unit, and an index point just behind the last string. */
	bool ends = value.form == DW_FORM_string
	                    ? memchr(text, '\0', die->unit->end - text) != NULL
	                    : text && (uintptr_t)text != (uintptr_t)strings.data + strings.size;

	return unit_expect(die->unit, ends) ? (const char *)text : NULL;
}

const char *die_linkage_name(const Die *die)
{
	const char *name = die_string(die, DW_AT_linkage_name);

	return name ? name : die_string(die, DW_AT_MIPS_linkage_name);
}

unsigned unit_language(Unit *unit)
{
	Die root;

	return die_read_root(unit, &root) ? die_number(&root, DW_AT_language) : 0;
}

const char *unit_producer(Unit *unit)
{
	Die root;

	return die_read_root(unit, &root) ? die_string(&root, DW_AT_producer) : NULL;
}

const char *unit_comp_dir(Unit *unit)
{
	Die root;

	return die_read_root(unit, &root) ? die_string(&root, DW_AT_comp_dir) : NULL;
}

const char *unit_dwo_name(Unit *unit)
{
	Die root;

	if (!die_read_root(unit, &root))
		return NULL;
	return die_string(&root,
	                  die_has(&root, DW_AT_dwo_name) ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
}

bool language_spells_its_symbols(unsigned language)
{
	enum { C_17 = 0x2c };

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == C_17 || language == DW_LANG_Rust ||
	       language == DW_LANG_Go || language_is_cxx(language);
}

bool language_is_cxx(unsigned language)
{
	enum { CXX_17 = 0x2a, CXX_20 = 0x2b };

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == CXX_17 || language == CXX_20;
}
