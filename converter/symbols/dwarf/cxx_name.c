#include "converter/symbols/dwarf/cxx_name.h"

#include "converter/symbols/demangle/demangle.h"

/* The scopes and types that one name may spell out. It also ends circles. */
enum { MAX_PARTS = 256 };

/* An entry that names what lies in it: a namespace, a class or a function. */
typedef struct {
	uint64_t offset;
	uint64_t last;   /* the offset of the last entry in it */
	uint32_t parent; /* 0 for the unit */
	bool is_unnamed_class;
	bool is_lambda;
} Nest;

typedef struct {
	GString *text;
	int parts_left;
} Name;

static bool is_class(unsigned tag)
{
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static bool is_member_of_lambda(DieWalk *walk)
{
	Die member;

	die_walk_read(walk, &member);
	const char *name = die_string(&member, AT_NAME);

	return name && (g_str_has_prefix(name, "operator()") || g_str_has_suffix(name, "<lambda>"));
}

static GArray *read_nesting(Unit *unit)
{
	GArray *nests = g_array_new(FALSE, TRUE, sizeof(Nest));
	uint32_t around[MAX_DIE_DEPTH + 1] = { 0 };
	DieWalk walk = die_walk_from(unit, unit->root);

	g_array_set_size(nests, 1);
	for (const Abbrev *abbrev; (abbrev = die_walk_next(&walk));) {
		uint32_t id = around[walk.depth];
		Nest *parent = &g_array_index(nests, Nest, id);

		parent->last = walk.offset;
		if (is_class(abbrev->tag) || abbrev->tag == DW_TAG_namespace ||
		    abbrev->tag == DW_TAG_subprogram) {
			Nest nest = { .offset = walk.offset, .last = walk.offset, .parent = id };

			nest.is_unnamed_class =
				is_class(abbrev->tag) && !(abbrev->attributes & 1u << AT_NAME);
			if (parent->is_unnamed_class && abbrev->tag == DW_TAG_subprogram)
				parent->is_lambda |= is_member_of_lambda(&walk);
			id = nests->len;
			g_array_append_val(nests, nest);
		}
		around[walk.depth + 1] = id;
	}
	return nests;
}

/* The innermost nest that is the entry or holds it. */
static const Nest *nest_at(const Die *die)
{
	if (!die->unit->nesting)
		die->unit->nesting = read_nesting(die->unit);
	const Nest *nests = (const Nest *)die->unit->nesting->data;
	guint low = 0, high = die->unit->nesting->len;

	while (high - low > 1) {
		guint middle = low + (high - low) / 2;

		*(nests[middle].offset <= die->offset ? &low : &high) = middle;
	}
	while (low && nests[low].last < die->offset)
		low = nests[low].parent;
	return &nests[low];
}

static bool read_scope_of(const Die *die, Die *scope)
{
	const Nest *nest = nest_at(die);

	if (nest->offset == die->offset)
		nest = &g_array_index(die->unit->nesting, Nest, nest->parent);
	return nest->offset && die_read_at(die->unit, nest->offset, scope);
}

static void append_function(Name *name, const Declaration *function);
static void append_qualified(Name *name, const Die *die);

static void append_scope_of(Name *name, const Die *die)
{
	Die scope;

	if (--name->parts_left < 0 || !read_scope_of(die, &scope))
		return;
	append_qualified(name, &scope);
	g_string_append(name->text, "::");
}

static void append_qualified(Name *name, const Die *die)
{
	Declaration declared;

	declaration_read(die, &declared);
	if (die->tag == DW_TAG_subprogram) {
		append_function(name, &declared);
		return;
	}
	append_scope_of(name, &declared.first);
	if (declared.name)
		g_string_append(name->text, declared.name);
	else if (die->tag == DW_TAG_namespace)
		g_string_append(name->text, "(anonymous namespace)");
	else
		g_string_append_printf(name->text, "{%s at line %u}",
		                       nest_at(die)->is_lambda ? "lambda" : "unnamed type",
		                       declared.line);
}

static const char *suffix_of_type(unsigned tag)
{
	switch (tag) {
	case DW_TAG_pointer_type:
		return "*";
	case DW_TAG_reference_type:
		return "&";
	case DW_TAG_rvalue_reference_type:
		return "&&";
	case DW_TAG_const_type:
		return " const";
	case DW_TAG_volatile_type:
		return " volatile";
	case DW_TAG_array_type:
		return "[]";
	case DW_TAG_subroutine_type:
		return "()";
	case DW_TAG_ptr_to_member_type:
		return "::*";
	case DW_TAG_typedef:
	case DW_TAG_restrict_type:
		return "";
	default:
		return NULL;
	}
}

static void append_type_of(Name *name, const Die *die)
{
	Die type;

	if (!die_has(die, AT_TYPE)) {
		g_string_append(name->text, "void");
	} else if (--name->parts_left < 0 || !die_follow(die, AT_TYPE, &type)) {
		g_string_append_c(name->text, '?');
	} else if (suffix_of_type(type.tag)) {
		append_type_of(name, &type);
		g_string_append(name->text, suffix_of_type(type.tag));
	} else {
		append_qualified(name, &type);
	}
}

static bool points_to_const(const Die *parameter)
{
	Die type = *parameter;

	for (int links = 0; links < 3 && die_follow(&type, AT_TYPE, &type); links++)
		if (type.tag == DW_TAG_pointer_type)
			return die_follow(&type, AT_TYPE, &type) && type.tag == DW_TAG_const_type;
	return false;
}

static void append_parameters(Name *name, const Die *function)
{
	DieWalk walk = die_walk_from(function->unit, function->offset);
	const char *separator = "";
	bool is_const = false;
	Die parameter;

	g_string_append_c(name->text, '(');
	for (const Abbrev *abbrev; (abbrev = die_walk_next(&walk));) {
		if (walk.depth != 1 || abbrev->tag != DW_TAG_formal_parameter)
			continue;
		die_walk_read(&walk, &parameter);
		if (die_number(&parameter, AT_ARTIFICIAL)) {
			is_const |= points_to_const(&parameter);
			continue;
		}
		g_string_append(name->text, separator);
		append_type_of(name, &parameter);
		separator = ", ";
	}
	g_string_append(name->text, is_const ? ") const" : ")");
}

static void append_function(Name *name, const Declaration *function)
{
	if (function->linkage_name) {
		g_autofree char *demangled = demangle(function->linkage_name);

		g_string_append(name->text, demangled);
	} else if (function->name) {
		append_scope_of(name, &function->first);
		g_string_append(name->text, function->name);
		/* Without a line, this is -gline-tables-only, which lists no parameters. */
		if (!function->is_external && (function->line || function->first.has_children))
			append_parameters(name, &function->first);
	}
}

char *cxx_name_of(const Declaration *function)
{
	Name name = { g_string_new(NULL), MAX_PARTS };

	append_function(&name, function);
	return g_string_free(name.text, FALSE);
}

void cxx_place_by_class(Declaration *function)
{
	Declaration class;
	Die scope;

	if (function->line || !read_scope_of(&function->first, &scope) || !is_class(scope.tag))
		return;
	declaration_read(&scope, &class);
	function->file = class.file;
	function->line = class.line;
}
