#include "converter/symbols/dwarf/unit.h"

#include <stdlib.h>

#include "common/base/error.h"

#define MAX_MEMORY (UINT64_C(4) << 30)

enum { LEAST_MEMORY = 32 << 20, MEMORY_PER_BYTE = 256 };
enum { LEAST_STEPS = 4 << 20, STEPS_PER_BYTE = 32 };
enum { UNIT_MEMORY = 1024, ABBREVIATION_MEMORY = 80 }; /* about what libdw takes for one */

/* An attribute can take no bytes in an entry, so without a limit small entries could be slow. */
enum { MAX_ATTRIBUTES = 256 };

bool debug_file_refuse(DebugFile *file, const char *reason)
{
	atomic_compare_exchange_strong(&file->damage, &(const char *){ NULL }, reason);
	return false;
}

bool unit_spend(const Unit *unit, Cost cost, uint64_t amount)
{
	DebugFile *file = unit->file;

	return atomic_fetch_add(&file->spent[cost], amount) + amount <= file->allowance[cost] ||
	       debug_file_refuse(file, cost == COST_MEMORY
	                                       ? "its debug information needs too much memory"
	                                       : "its debug information takes too long to read");
}

/* Up to the one with the code `last`, or with 0 all of them. */
static bool check_abbreviations(Unit *unit, uint64_t last)
{
	size_t size, attribute_count;

	while (!unit->file->damage) {
		Dwarf_Abbrev *next =
			dwarf_getabbrev(&unit->root, unit->abbreviations_checked, &size);

		if (next == DWARF_END_ABBREV || !unit_expect(unit, next))
			break;
		unit->abbreviations_checked += size;
		unit_expect(unit, dwarf_getattrcnt(next, &attribute_count) == 0 &&
		                          attribute_count <= MAX_ATTRIBUTES);
		unit_spend(unit, COST_MEMORY, MAX(ABBREVIATION_MEMORY, size));
		if (last && dwarf_getabbrevcode(next) == last)
			break;
	}
	return !unit->file->damage;
}

bool unit_open_root(Unit *unit)
{
	Cursor root = cursor_over(unit->root.addr, unit->end - (const uint8_t *)unit->root.addr);

	return unit->abbreviations_checked || check_abbreviations(unit, cursor_uleb(&root));
}

bool unit_open(Unit *unit)
{
	if (!unit->is_open)
		unit->is_open = check_abbreviations(unit, 0);
	return unit->is_open;
}

/* dwarf_get_units() passes over a wrong length or address size, and does not say where one ends. */
static bool read_unit(Unit *unit, Dwarf_Off *offset)
{
	Cursor info = unit->file->sections.at[DEBUG_INFO];
	Dwarf *dwarf = unit->file->reader.dwarf;
	Dwarf_Off start = *offset;
	size_t header_size;

	if (dwarf_next_unit(dwarf, start, offset, &header_size, &unit->version, NULL,
	                    &unit->address_size, &unit->offset_size, NULL, NULL) != 0 ||
	    *offset > info.size || *offset <= start + header_size ||
	    (unit->address_size != 4 && unit->address_size != 8))
		return false;
	unit->end = info.data + *offset;
	/* Asked for a sub-entry, libdw would go and look for the .dwo file. */
	return dwarf_offdie(dwarf, start + header_size, &unit->root) &&
	       dwarf_cu_info(unit->root.cu, NULL, &unit->type, &unit->root, NULL, &unit->dwo_id,
	                     NULL, NULL) == 0;
}

static void list_units(DebugFile *file)
{
	for (Dwarf_Off offset = 0; offset < file->sections.at[DEBUG_INFO].size;) {
		Unit unit = { .file = file };

		/* Before DWARF 5, libdw has read the root by now, to learn the unit's type. */
		if (!unit_expect(&unit, read_unit(&unit, &offset)) ||
		    !unit_spend(&unit, COST_MEMORY, UNIT_MEMORY) ||
		    (unit.version < 5 && !unit_open_root(&unit)))
			break;
		g_array_append_val(file->units, unit);
	}
}

static void clear_unit(void *data)
{
	Unit *unit = data;

	g_clear_pointer(&unit->paths, g_hash_table_unref);
	g_clear_pointer(&unit->children, g_hash_table_unref);
}

DebugFile *debug_file_new(DebugSections *sections)
{
	DebugFile *file = g_new0(DebugFile, 1);
	uint64_t size = 0;

	file->sections = *sections;
	*sections = (DebugSections){ 0 };
	for (DebugSection id = 0; id < DEBUG_SECTION_COUNT; id++)
		size += file->sections.at[id].size;
	file->allowance[COST_MEMORY] = MIN(LEAST_MEMORY + MEMORY_PER_BYTE * size, MAX_MEMORY);
	file->allowance[COST_STEPS] = LEAST_STEPS + STEPS_PER_BYTE * size;
	file->longest_line_string = longest_string(file->sections.at[DEBUG_LINE_STR]);
	file->reader = reader_open(file->sections.at, sizeof(uint64_t));
	file->units = g_array_new(FALSE, FALSE, sizeof(Unit));
	g_array_set_clear_func(file->units, clear_unit);
	list_units(file);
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
	g_clear_pointer(&file->file_tables, g_hash_table_unref);
	reader_clear(&file->reader);
	debug_sections_clear(&file->sections);
	g_free(file);
}

void debug_file_set_supplement(DebugFile *file, DebugFile *supplement)
{
	file->supplement = supplement;
	if (supplement && file->reader.dwarf)
		dwarf_setalt(file->reader.dwarf, supplement->reader.dwarf);
}

bool debug_file_renew(DebugFile *file)
{
	if (!file)
		return true;
	file->spent[COST_STEPS] = 0;
	return file->spent[COST_MEMORY] < file->allowance[COST_MEMORY] / 4;
}

bool debug_file_check(const DebugFile *file, GError **error)
{
	return !file || !file->damage ||
	       fail(error, ERROR_CORRUPT, "%s is damaged: %s", file->sections.path, file->damage);
}

static int compare_with_unit(const void *entry, const void *element)
{
	const Unit *unit = element;

	return entry < unit->root.addr ? -1 : entry >= (const void *)unit->end;
}

Unit *debug_file_unit_of(const DebugFile *file, const Dwarf_Die *entry)
{
	if (!file || file->units->len == 0)
		return NULL;
	return bsearch(entry->addr, file->units->data, file->units->len, sizeof(Unit),
	               compare_with_unit);
}

Cursor debug_file_cursor(const DebugFile *file, DebugSection section, uint64_t offset)
{
	Cursor cursor = file->sections.at[section];

	cursor_seek(&cursor, offset);
	return cursor;
}
