#include "converter/symbols/dwarf/scopes.h"

#include "converter/symbols/dwarf/nesting.h"
#include "converter/symbols/dwarf/ranges.h"

static uint32_t outermost_of(const UnitScopes *found, uint32_t scope)
{
	return g_array_index(found->scopes, Scope, scope).outermost;
}

/* Gives the new scope, or 0 if the function holds no query. */
static uint32_t enter_function(UnitScopes *found, const Die *die, const Queries *queries)
{
	uint32_t id = found->scopes->len;
	Body body = { .die = die_id(die) };
	bool is_hit = false;

	for (Ranges ranges = ranges_of(die); ranges_next(&ranges);) {
		if (!body.address && ranges.start >= queries->code_start)
			body.address = ranges.start;
		for (size_t i = queries_from(queries, ranges.start);
		     queries_is_below(queries, i, ranges.end); i++) {
			if (!queries->items[i]->scope) {
				queries->items[i]->scope = id;
				is_hit = true;
			}
		}
	}
	if (body.address)
		g_array_append_val(found->bodies, body);
	if (!is_hit)
		return 0;
	g_array_append_vals(found->scopes, &(Scope){ .die = die_id(die), .outermost = id }, 1);
	return id;
}

/* gcc lets a call's ranges stray outside its caller's, so even calls with no query are kept. */
static uint32_t enter_call(UnitScopes *found, const Die *die, uint32_t caller,
                           const Queries *queries)
{
	uint32_t id = found->scopes->len;
	Scope scope = { die_id(die), caller, outermost_of(found, caller),
		        die_has(die, DW_AT_call_file) ? die_number(die, DW_AT_call_file)
		                                      : UINT32_MAX,
		        die_number(die, DW_AT_call_line) };

	g_array_append_val(found->scopes, scope);
	for (Ranges ranges = ranges_of(die); ranges_next(&ranges);)
		for (size_t i = queries_from(queries, ranges.start);
		     queries_is_below(queries, i, ranges.end); i++)
			if (outermost_of(found, queries->items[i]->scope) == scope.outermost)
				queries->items[i]->scope = id;
	return id;
}

/*
 * Whether functions are likely below an entry that lies in no function that was hit. Most of a unit
 * is not worth a visit, and gcc says where each part ends. Of C++ it puts the code of lambdas and
 * local classes inside their types, and needs their bodies to name them.
 */
static bool is_promising(const Die *die, bool is_cxx, bool is_local)
{
	if (die->tag == DW_TAG_subprogram)
		return is_cxx && !die_has(die, DW_AT_declaration);
	if (tag_is_class(die->tag))
		return !is_cxx || is_local || !die_has(die, DW_AT_name);
	return die->tag != DW_TAG_enumeration_type && die->tag != DW_TAG_subroutine_type;
}

static void walk_unit(UnitScopes *found, const Queries *queries, bool is_thorough)
{
	struct {
		uint32_t scope;
		bool is_local; /* to a function */
	} around[MAX_DIE_DEPTH + 1] = { 0 };
	bool is_cxx = language_is_cxx(unit_language(found->unit)), descend = true;
	DieWalk walk = { 0 };
	const Die *die = &walk.die;

	g_array_set_size(found->scopes, 1);
	g_array_set_size(found->bodies, 0);
	for (size_t i = 0; i < queries->count; i++)
		queries->items[i]->scope = 0;
	if (!die_read_at(found->unit, found->unit->root.addr, &walk.die))
		return;
	while (die_walk_next(&walk, descend)) {
		uint32_t scope = around[walk.depth].scope;
		bool is_local = around[walk.depth].is_local;
		bool is_call = die->tag == DW_TAG_inlined_subroutine;

		if (die->tag == DW_TAG_subprogram)
			scope = die_has(die, DW_AT_low_pc) || die_has(die, DW_AT_ranges)
			                ? enter_function(found, die, queries)
			                : 0;
		else if (is_call && scope)
			scope = enter_call(found, die, scope, queries);
		descend = scope || (!is_call && die_has_children(die) &&
		                    (is_thorough || is_promising(die, is_cxx, is_local)));
		around[walk.depth + 1].scope = scope;
		around[walk.depth + 1].is_local = is_local || die->tag == DW_TAG_subprogram;
	}
}

static bool all_have_scopes(const Queries *queries)
{
	for (size_t i = 0; i < queries->count; i++)
		if (!queries->items[i]->scope)
			return false;
	return true;
}

void unit_scopes_init(UnitScopes *found, Unit *unit, const Queries *queries)
{
	found->unit = unit;
	found->scopes = g_array_new(FALSE, TRUE, sizeof(Scope));
	found->bodies = g_array_new(FALSE, FALSE, sizeof(Body));
	g_array_set_size(found->scopes, 1);
	/* An assembler lists every alias of a function; the symbol table picks the best one. */
	if (unit_language(unit) == DW_LANG_Mips_Assembler)
		return;
	walk_unit(found, queries, false);
	if (!all_have_scopes(queries))
		walk_unit(found, queries, true);
}

void unit_scopes_clear(UnitScopes *found)
{
	g_clear_pointer(&found->scopes, g_array_unref);
	g_clear_pointer(&found->bodies, g_array_unref);
}
