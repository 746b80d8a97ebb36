#include "converter/symbols/dwarf/lookup.h"

#include <elf.h>

#include "common/base/parallel.h"
#include "converter/symbols/dwarf/checksums.h"
#include "converter/symbols/dwarf/functions.h"
#include "converter/symbols/dwarf/lines.h"
#include "converter/symbols/dwarf/ranges.h"
#include "converter/symbols/dwarf/source_files.h"

typedef struct {
	Unit *unit;
	GPtrArray *queries;
} HitUnit;

typedef struct {
	const Lookup *lookup;
	Query *queries;
	uint32_t *hit_of_query; /* an index into `hits` and `walked`, if it has a unit */
	uint64_t code_start;
	GArray *hits; /* of HitUnit */
	UnitScopes *walked;
} Search;

static uint64_t find_code_start(const ElfImage *image)
{
	uint64_t start = UINT64_MAX;

	for (size_t i = 0; i < image->section_count; i++)
		if (image->sections[i].flags & SHF_EXECINSTR)
			start = MIN(start, image->sections[i].address);
	return start;
}

/* Where several units have a copy of one function, the first one is the copy that was linked. */
static void claim_queries(Search *search, Unit *unit, const Queries *all)
{
	bool is_hit = false;
	Die root;

	if (unit->type == DW_UT_type || unit->type == DW_UT_partial || !die_read_root(unit, &root))
		return;
	for (Ranges ranges = ranges_of(&root); ranges_next(&ranges);) {
		for (size_t i = queries_from(all, ranges.start);
		     queries_is_below(all, i, ranges.end); i++) {
			if (!search->queries[i].has_unit) {
				search->queries[i].has_unit = is_hit = true;
				search->hit_of_query[i] = search->hits->len;
			}
		}
	}
	if (is_hit)
		g_array_append_vals(search->hits, &(HitUnit){ unit, g_ptr_array_new() }, 1);
}

/* By the units' own ranges, since clang writes no .debug_aranges. */
static void sort_queries_into_units(Search *search)
{
	const Lookup *lookup = search->lookup;
	g_autofree Query **items = g_new(Query *, lookup->address_count);
	Queries all = { items, lookup->address_count, search->code_start };

	for (size_t i = 0; i < all.count; i++) {
		items[i] = &search->queries[i];
		items[i]->address = lookup->addresses[i];
	}
	for (guint i = 0; i < lookup->file->units->len && !lookup->file->damage; i++)
		claim_queries(search, &g_array_index(lookup->file->units, Unit, i), &all);
	for (size_t i = 0; i < all.count; i++)
		if (items[i]->has_unit)
			g_ptr_array_add(
				g_array_index(search->hits, HitUnit, search->hit_of_query[i])
					.queries,
				items[i]);
}

static void search_unit(size_t index, void *context)
{
	const Search *search = context;
	const HitUnit *hit = &g_array_index(search->hits, HitUnit, index);
	Queries queries = { (Query **)hit->queries->pdata, hit->queries->len, search->code_start };
	Unit *split = !hit->unit->file->damage && unit_dwo_name(hit->unit)
	                      ? search->lookup->open_split_unit(hit->unit, search->lookup->context)
	                      : NULL;

	lines_answer(hit->unit, &queries);
	unit_scopes_init(&search->walked[index], split ? split : hit->unit, &queries);
}

static void append_frames(SourceMap *map, FunctionSet *functions, const UnitScopes *walked,
                          const Query *query, bool wants_checksums)
{
	guint first = map->frames->len;
	uint32_t id = query->scope, file = query->has_line ? query->file : UINT32_MAX;
	SourceFrame frame = { .line = query->line };

	do {
		const Scope *scope = &g_array_index(walked->scopes, Scope, id);

		frame.function = id ? function_set_find(functions, walked->unit, scope->die) : NULL;
		frame.file = source_map_keep(map, source_file_path(walked->unit, file));
		if (wants_checksums && frame.file &&
		    !g_hash_table_contains(map->checksums, frame.file))
			g_hash_table_insert(map->checksums, (void *)frame.file,
			                    source_file_checksum(walked->unit, file));
		if (frame.function || !scope->caller)
			g_array_insert_val(map->frames, first, frame);
		file = scope->call_file;
		frame.line = scope->call_line;
		id = scope->caller;
	} while (id);
}

/* On one thread, because a function's entries can lie in any unit. */
static SourceMap *name_scopes(const Search *search)
{
	SourceMap *map = source_map_new(search->lookup->address_count);
	g_autoptr(FunctionSet) functions =
		function_set_new(map, search->lookup->symbols, search->walked, search->hits->len);

	for (size_t i = 0; i < search->lookup->address_count; i++) {
		if (search->queries[i].has_unit)
			append_frames(map, functions, &search->walked[search->hit_of_query[i]],
			              &search->queries[i], search->lookup->wants_checksums);
		map->starts[i + 1] = map->frames->len;
	}
	source_map_complete_files(map);
	return map;
}

SourceMap *lookup_run(const Lookup *lookup, GError **error)
{
	g_autofree Query *queries = g_new0(Query, lookup->address_count);
	g_autofree uint32_t *hit_of_query = g_new0(uint32_t, lookup->address_count);
	g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(HitUnit));
	Search search = {
		lookup, queries, hit_of_query, find_code_start(lookup->image), hits, NULL
	};
	DebugFile *file = lookup->file;

	sort_queries_into_units(&search);
	g_autofree UnitScopes *walked = search.walked = g_new0(UnitScopes, hits->len);
	parallel_for(hits->len, MAX_THREADS_PER_FILE, search_unit, &search);
	g_autoptr(SourceMap) map = name_scopes(&search);
	bool is_whole = debug_file_check(file, error) && debug_file_check(file->supplement, error);

	for (guint i = 0; i < hits->len; i++) {
		is_whole = is_whole && debug_file_check(walked[i].unit->file, error);
		if (walked[i].unit->skeleton)
			debug_file_free(walked[i].unit->file);
		unit_scopes_clear(&walked[i]);
		g_ptr_array_unref(g_array_index(hits, HitUnit, i).queries);
	}
	return is_whole ? g_steal_pointer(&map) : NULL;
}
