#include "converter/symbols/dwarf/scopes.h"

#include "converter/symbols/dwarf/ranges.h"

static uint32_t outermost_of(const UnitScopes *found, uint32_t scope)
{
	return g_array_index(found->scopes, Scope, scope).outermost;
}

/* Gives the new scope, or 0 if the function holds no query. */
static uint32_t enter_function(UnitScopes *found, const Die *die, const Queries *queries)
{
	uint32_t id = found->scopes->len;
	Body body = { .die = die->offset };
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
	g_array_append_vals(found->scopes, &(Scope){ .die = die->offset, .outermost = id }, 1);
	return id;
}

/* gcc lets a call's ranges stray outside its caller's, so even calls with no query are kept. */
static uint32_t enter_call(UnitScopes *found, const Die *die, uint32_t caller,
                           const Queries *queries)
{
	uint32_t id = found->scopes->len;
	Scope scope = { die->offset, caller, outermost_of(found, caller),
		        die_has(die, AT_CALL_FILE) ? die_number(die, AT_CALL_FILE) : UINT32_MAX,
		        die_number(die, AT_CALL_LINE) };

	g_array_append_val(found->scopes, scope);
	for (Ranges ranges = ranges_of(die); ranges_next(&ranges);)
		for (size_t i = queries_from(queries, ranges.start);
		     queries_is_below(queries, i, ranges.end); i++)
			if (outermost_of(found, queries->items[i]->scope) == scope.outermost)
				queries->items[i]->scope = id;
	return id;
}

void unit_scopes_init(UnitScopes *found, Unit *unit, const Queries *queries)
{
	const uint32_t has_code = 1u << AT_LOW_PC | 1u << AT_RANGES;
	uint32_t around[MAX_DIE_DEPTH + 1] = { 0 }; /* the scope that each depth lies in */
	DieWalk walk = die_walk_from(unit, unit->root);
	Die die;

	found->unit = unit;
	found->scopes = g_array_new(FALSE, TRUE, sizeof(Scope));
	found->bodies = g_array_new(FALSE, FALSE, sizeof(Body));
	g_array_set_size(found->scopes, 1);
	/* An assembler lists every alias of a function; the symbol table picks the best one. */
	if (unit->language == DW_LANG_Mips_Assembler)
		return;
	/* A function that is not hit cannot be skipped: lambdas and nested functions lie in it. */
	for (const Abbrev *abbrev; (abbrev = die_walk_next(&walk));) {
		uint32_t scope = around[walk.depth];

		if (abbrev->tag == DW_TAG_subprogram) {
			scope = 0;
			if (abbrev->attributes & has_code) {
				die_walk_read(&walk, &die);
				scope = enter_function(found, &die, queries);
			}
		} else if (abbrev->tag == DW_TAG_inlined_subroutine) {
			die_walk_read(&walk, &die);
			if (scope)
				scope = enter_call(found, &die, scope, queries);
			else
				die_walk_try_to_skip(&walk, &die);
		}
		around[walk.depth + 1] = scope;
	}
}

void unit_scopes_clear(UnitScopes *found)
{
	g_clear_pointer(&found->scopes, g_array_unref);
	g_clear_pointer(&found->bodies, g_array_unref);
}
