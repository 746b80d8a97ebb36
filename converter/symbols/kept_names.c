#include "converter/symbols/kept_names.h"

enum {
	/* In profiles. */
	KEEP_NAMES_FOR = 400,
	KEEP_FILES_FOR = 100,

	MOST_MODULES = 4096,
	MOST_OPEN_MODULES = 64,
	MOST_SEARCHES = 512, /* of one module */
};

struct KeptModule {
	const uint64_t *now;
	uint64_t used_at;
	uint64_t searched_at;
	GArray *files;
	GPtrArray *searches;   /* of ModuleNames */
	GHashTable *addresses; /* to one of those */
	GHashTable *functions; /* the first SourceFunction of each origin and name */
	const ModuleNames *best;
};

struct KeptNames {
	uint64_t now;        /* counts profiles */
	GHashTable *modules; /* by build ID and path */
};

static guint hash_function(const void *function)
{
	return g_int64_hash(&((const SourceFunction *)function)->origin);
}

static gboolean is_same_function(const void *left, const void *right)
{
	const SourceFunction *a = left, *b = right;

	return a->origin == b->origin && g_str_equal(a->name, b->name);
}

static void close_files(KeptModule *module)
{
	g_clear_pointer(&module->files, g_array_unref);
}

static void module_free(void *pointer)
{
	KeptModule *module = pointer;

	close_files(module);
	g_hash_table_unref(module->addresses);
	g_hash_table_unref(module->functions);
	g_ptr_array_unref(module->searches);
	g_free(module);
}

KeptNames *kept_names_new(void)
{
	KeptNames *kept = g_new0(KeptNames, 1);

	kept->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free);
	return kept;
}

void kept_names_free(KeptNames *kept)
{
	if (kept)
		g_hash_table_unref(kept->modules);
	g_free(kept);
}

KeptModule *kept_names_use(KeptNames *kept, Build build)
{
	g_autofree char *key = g_strconcat(build.build_id, " ", build.path, NULL);
	KeptModule *module = g_hash_table_lookup(kept->modules, key);

	if (!module) {
		module = g_new0(KeptModule, 1);
		module->now = &kept->now;
		module->searches =
			g_ptr_array_new_with_free_func((GDestroyNotify)module_names_free);
		module->addresses = g_hash_table_new(g_int64_hash, g_int64_equal);
		module->functions = g_hash_table_new(hash_function, is_same_function);
		g_hash_table_insert(kept->modules, g_steal_pointer(&key), module);
	}
	module->used_at = kept->now;
	return module;
}

static int compare_last_searches(const void *left, const void *right)
{
	const KeptModule *a = *(KeptModule *const *)left, *b = *(KeptModule *const *)right;

	return (a->searched_at < b->searched_at) - (a->searched_at > b->searched_at);
}

void kept_names_trim(KeptNames *kept)
{
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	uint64_t patience = g_hash_table_size(kept->modules) > MOST_MODULES ? 0 : KEEP_NAMES_FOR;
	GHashTableIter iterator;
	KeptModule *module;

	g_hash_table_iter_init(&iterator, kept->modules);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&module)) {
		if (kept->now - module->used_at > patience || module->searches->len > MOST_SEARCHES)
			g_hash_table_iter_remove(&iterator);
		else if (kept->now - module->searched_at > KEEP_FILES_FOR)
			close_files(module);
		else if (module->files)
			g_ptr_array_add(open, module);
	}
	g_ptr_array_sort(open, compare_last_searches);
	for (guint i = MOST_OPEN_MODULES; i < open->len; i++)
		close_files(open->pdata[i]);
	kept->now++;
}

GArray **kept_module_files(KeptModule *module)
{
	return &module->files;
}

/* A search numbers and places its functions by what else it has met, so the first one decides. */
static void agree_with_earlier(KeptModule *module, SourceFunction *function)
{
	const SourceFunction *first = g_hash_table_lookup(module->functions, function);

	if (first) {
		function->system_name = first->system_name;
		function->file = first->file;
		function->line = first->line;
		function->discriminator = first->discriminator;
		return;
	}
	g_hash_table_add(module->functions, function);
	if (function->discriminator)
		function->discriminator = g_hash_table_size(module->functions);
}

void kept_module_add(KeptModule *module, ModuleNames *names)
{
	/* Their texts are the profile's. */
	names->build = (Build){ 0 };
	g_array_set_size(names->recorded, 0);

	g_ptr_array_add(module->searches, names);
	module->searched_at = *module->now;
	if (!module->best || names->source > module->best->source)
		module->best = names;
	for (guint i = 0; i < names->addresses->len; i++)
		g_hash_table_insert(module->addresses,
		                    &g_array_index(names->addresses, uint64_t, i), names);
	for (guint i = 0; names->map && i < names->map->functions->len; i++)
		agree_with_earlier(module, names->map->functions->pdata[i]);
}

const ModuleNames *kept_module_find(const KeptModule *module, uint64_t address)
{
	return g_hash_table_lookup(module->addresses, &address);
}

const ModuleNames *kept_module_best(const KeptModule *module)
{
	return module->best;
}
