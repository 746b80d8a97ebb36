#include "converter/export/shared/change_index.h"

/* Equal texts from one Names are one pointer. */
typedef struct {
	const char *name;
	const char *module;
} Key;

void change_index_init(ChangeIndex *index, const CallTree *tree, const Comparison *comparison)
{
	index->comparison = comparison;
	interner_init(&index->keys, sizeof(Key));
	for (guint i = 0; i < comparison->changes->len; i++) {
		FunctionId function =
			g_array_index(comparison->changes, FunctionChange, i).function;
		ModuleId module = profile_function(tree->profile, function).module;
		Key key = { tree->names->functions[function].distinct,
			    names_add(tree->names, profile_module_name(tree->profile, module)) };

		interner_add(&index->keys, &key, NULL);
	}
}

void change_index_clear(ChangeIndex *index)
{
	interner_clear(&index->keys);
}

const FunctionChange *change_index_find(const ChangeIndex *index, const CallSite *site)
{
	uint32_t id = interner_find(&index->keys, &(Key){ site->name.distinct, site->module });

	if (!id || site->is_group || site->kind == SITE_TRUNCATED || site->kind == SITE_PRUNED)
		return NULL;
	return &g_array_index(index->comparison->changes, FunctionChange, id - 1);
}
