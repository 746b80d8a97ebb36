#include "converter/symbols/dwarf/cxx_name.h"

#include "converter/symbols/demangle/demangle.h"
#include "converter/symbols/dwarf/nesting.h"

/* The scopes and types that one name may spell out. It also ends circles. */
enum { MAX_PARTS = 256 };

typedef struct {
	GString *text;
	int parts_left;
} Name;

static bool is_lambda(const Die *type)
{
	for (DieWalk walk = { .die = *type };
	     tag_is_class(type->tag) && die_walk_next(&walk, walk.depth == 0);) {
		const char *name = walk.die.tag == DW_TAG_subprogram
		                           ? die_string(&walk.die, DW_AT_name)
		                           : NULL;

		if (name &&
		    (g_str_has_prefix(name, "operator()") || g_str_has_suffix(name, "<lambda>")))
			return true;
	}
	return false;
}

static void append_function(Name *name, const Declaration *function);
static void append_qualified(Name *name, const Die *die);

static void append_scope_of(Name *name, const Die *die)
{
	Die scope;

	if (--name->parts_left < 0 || !nesting_read_scope(die, &scope))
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
		                       is_lambda(die) ? "lambda" : "unnamed type", declared.line);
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

	if (!die_has(die, DW_AT_type)) {
		g_string_append(name->text, "void");
	} else if (--name->parts_left < 0 || !die_follow(die, DW_AT_type, &type)) {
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

	for (int links = 0; links < 3 && die_follow(&type, DW_AT_type, &type); links++)
		if (type.tag == DW_TAG_pointer_type)
			return die_follow(&type, DW_AT_type, &type) &&
			       type.tag == DW_TAG_const_type;
	return false;
}

static void append_parameters(Name *name, const Die *function)
{
	DieWalk walk = { .die = *function };
	const char *separator = "";
	bool is_const = false;
	const Die *parameter = &walk.die;

	g_string_append_c(name->text, '(');
	while (die_walk_next(&walk, walk.depth == 0) && parameter->tag != DW_TAG_lexical_block) {
		if (parameter->tag != DW_TAG_formal_parameter)
			continue;
		if (die_flag(parameter, DW_AT_artificial)) {
			is_const |= points_to_const(parameter);
			continue;
		}
		g_string_append(name->text, separator);
		append_type_of(name, parameter);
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
		if (!function->is_external &&
		    (function->line || die_has_children(&function->first)))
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

	if (function->line || !nesting_read_scope(&function->first, &scope) ||
	    !tag_is_class(scope.tag))
		return;
	declaration_read(&scope, &class);
	function->file = class.file;
	function->line = class.line;
}
