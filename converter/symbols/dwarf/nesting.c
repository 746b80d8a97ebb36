#include "converter/symbols/dwarf/nesting.h"

bool tag_is_class(int tag)
{
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* Of DieId, ascending. They are kept, since a unit or a namespace can have very many. */
static const GPtrArray *children_of(const Die *parent)
{
	Unit *unit = parent->unit;

	if (!unit->children)
		unit->children =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	GPtrArray *children = g_hash_table_lookup(unit->children, die_id(parent));
	DieWalk walk = { .die = *parent };

	if (children)
		return children;
	children = g_ptr_array_new();
	while (die_walk_next(&walk, walk.depth == 0))
		g_ptr_array_add(children, (void *)die_id(&walk.die));
	g_hash_table_insert(unit->children, (void *)die_id(parent), children);
	return children;
}

/* The child that is the entry or holds it, or NULL. */
static DieId child_towards(const Die *parent, DieId entry)
{
	const GPtrArray *children = children_of(parent);
	guint low = 0, high = children->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if ((DieId)children->pdata[middle] <= entry)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? children->pdata[low - 1] : NULL;
}

bool nesting_read_scope(const Die *die, Die *scope)
{
	DieId next = die->unit->root.addr;
	bool has_scope = false;
	Die parent;

	for (int depth = 0; next && next != die_id(die); depth++) {
		if (!unit_expect(die->unit, depth < MAX_DIE_DEPTH) ||
		    !die_read_at(die->unit, next, &parent))
			return false;
		if (tag_is_class(parent.tag) || parent.tag == DW_TAG_namespace ||
		    parent.tag == DW_TAG_subprogram) {
			*scope = parent;
			has_scope = true;
		}
		next = child_towards(&parent, die_id(die));
	}
	return has_scope;
}
