#include "converter/symbols/dwarf/functions.h"

#include "common/runtime/go/names.h"
#include "converter/symbols/demangle/demangle.h"
#include "converter/symbols/dwarf/cxx_name.h"

struct FunctionSet {
	SourceMap *map;
	const SymbolTable *symbols;
	const UnitScopes *walked;
	size_t walked_count;
	GHashTable *by_definition; /* from die_id() */
	GHashTable *by_linkage_name;
	GHashTable *body_symbols; /* from die_id() to ElfSymbol; made when first needed */
};

FunctionSet *function_set_new(SourceMap *map, const SymbolTable *symbols, const UnitScopes *walked,
                              size_t walked_count)
{
	FunctionSet *set = g_new(FunctionSet, 1);

	*set = (FunctionSet){ .map = map,
		              .symbols = symbols,
		              .walked = walked,
		              .walked_count = walked_count,
		              .by_definition = g_hash_table_new(NULL, NULL),
		              .by_linkage_name = g_hash_table_new(g_str_hash, g_str_equal) };
	return set;
}

void function_set_free(FunctionSet *set)
{
	if (!set)
		return;
	g_hash_table_unref(set->by_definition);
	g_hash_table_unref(set->by_linkage_name);
	g_clear_pointer(&set->body_symbols, g_hash_table_unref);
	g_free(set);
}

static bool is_mangled(const char *symbol)
{
	return symbol && (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R"));
}

static void index_bodies(FunctionSet *set)
{
	set->body_symbols = g_hash_table_new(NULL, NULL);
	for (const UnitScopes *at = set->walked; at < set->walked + set->walked_count; at++) {
		for (guint i = 0; i < at->bodies->len; i++) {
			const Body *body = &g_array_index(at->bodies, Body, i);
			const ElfSymbol *symbol = symbol_table_find(set->symbols, body->address);
			Die die;

			if (!symbol || !die_read_at(at->unit, body->die, &die))
				continue;
			declaration_find_definition(&die);
			g_hash_table_insert(set->body_symbols, (void *)die_id(&die),
			                    (void *)symbol);
		}
	}
}

/* The mangled name of a copy that was not inlined, or NULL. */
static char *symbol_of_body(FunctionSet *set, const Declaration *function)
{
	if (!set->body_symbols)
		index_bodies(set);
	const ElfSymbol *symbol =
		g_hash_table_lookup(set->body_symbols, die_id(&function->definition));
	g_autofree char *name = symbol ? symbol_table_name(set->symbols, symbol) : NULL;

	if (!is_mangled(name))
		return NULL;
	/* Where the linker folded equal functions, the symbol may be another one's. */
	const char *word = function->name + (function->name[0] == '~');
	g_autofree char *identifier = g_strndup(word, strcspn(word, "<["));
	if (!g_str_has_prefix(word, "operator") && !strstr(name, identifier))
		return NULL;
	return symbol_without_clone_suffix(name);
}

static bool is_sound(const char *name)
{
	for (const char *at = name; *at; at++)
		if (g_ascii_iscntrl(*at))
			return false;
	return g_utf8_validate(name, -1, NULL);
}

static char *spell(const Declaration *declared, const char *linkage_name, unsigned language)
{
	if (is_mangled(linkage_name) || !declared->name)
		return demangle(linkage_name);
	if (language == DW_LANG_Go)
		return go_name_as_in_table(
			declared->name, go_minor_version(unit_producer(declared->definition.unit)));
	/* In C, a linkage name is an alias such as glibc's __GI_memcpy. */
	return language_is_cxx(language) && !linkage_name ? cxx_name_of(declared)
	                                                  : g_strdup(declared->name);
}

static SourceFunction *describe(FunctionSet *set, Declaration *declared, unsigned language)
{
	SourceFunction *function = g_new0(SourceFunction, 1);
	bool in_cxx = language_is_cxx(language);
	g_autofree char *linkage_name = NULL;

	if (declared->linkage_name)
		linkage_name = symbol_without_clone_suffix(declared->linkage_name);
	else if (in_cxx)
		linkage_name = symbol_of_body(set, declared);
	if (in_cxx)
		cxx_place_by_class(declared);
	g_autofree char *name = spell(declared, linkage_name, language);

	unit_expect(declared->first.unit, is_sound(name));
	function->name = source_map_keep(set->map, name);
	function->system_name =
		source_map_keep(set->map, linkage_name ? linkage_name : declared->name);
	function->file = source_map_keep(set->map, declared->file);
	function->line = declared->line;
	function->may_differ_from_symbol = language && !language_spells_its_symbols(language);
	g_ptr_array_add(set->map->functions, function);
	/* gcc spells a function's lambdas alike, and -gline-tables-only gives static functions no
	 * file. */
	if (!linkage_name &&
	    ((in_cxx && strstr(name, "lambda")) || (!declared->file && !declared->is_external)))
		function->discriminator = set->map->functions->len;
	return function;
}

/* The name by which units share a function, whose line they can disagree on; or NULL. */
static const char *shared_name(const Declaration *declared)
{
	/* A constructor's variants have several names, but its declaration has one. */
	const char *first = die_linkage_name(&declared->first);
	const char *name = first ? first : declared->linkage_name;

	return declared->is_external && is_mangled(name) ? name : NULL;
}

static uint64_t place_of(const Die *die)
{
	const uint8_t *start = die->unit->file->sections.at[DEBUG_INFO].data;

	return ((const uint8_t *)die_id(die) - start) ^ die->unit->dwo_id;
}

static SourceFunction *add_function(FunctionSet *set, const Die *copy)
{
	Declaration declared;

	declaration_read(copy, &declared);
	if (!declared.name && !declared.linkage_name)
		return NULL;
	const char *shared = shared_name(&declared);
	SourceFunction *function =
		shared ? g_hash_table_lookup(set->by_linkage_name, shared) : NULL;
	/* After LTO only the definition's unit knows the language; after dwz only the copy's. */
	unsigned language = unit_language(declared.definition.unit);

	if (!function) {
		function =
			describe(set, &declared, language ? language : unit_language(copy->unit));
		function->origin = shared ? g_str_hash(shared) : place_of(&declared.definition);
	}
	if (shared)
		g_hash_table_insert(set->by_linkage_name, (void *)shared, function);
	return function;
}

SourceFunction *function_set_find(FunctionSet *set, Unit *unit, DieId id)
{
	Die copy;

	if (!die_read_at(unit, id, &copy))
		return NULL;
	Die definition = copy;
	declaration_find_definition(&definition);
	const void *identity = die_id(&definition);
	SourceFunction *function = g_hash_table_lookup(set->by_definition, identity);

	if (!function) {
		function = add_function(set, &copy);
		g_hash_table_insert(set->by_definition, (void *)identity, function);
	}
	return function;
}
