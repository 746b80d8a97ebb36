#include "agent/source/calls/function_search.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/near_names.h"
#include "common/base/units.h"
#include "common/elf/go_table.h"
#include "common/elf/symbols.h"

typedef struct {
	const ElfImage *image;
	GoTable *go;
	const char *glob;
	GArray *functions;
	GHashTable *addresses; /* one function can have several names */
	NearNames *near;
} Search;

static void consider(void *context, const char *name, uint64_t address)
{
	Search *search = context;

	/* A cold part is entered by a jump, in the middle of a call. */
	if (strstr(name, ".cold"))
		return;
	if (fnmatch(search->glob, name, 0) != 0) {
		if (!search->functions->len)
			near_names_consider(search->near, name);
		return;
	}
	if (!g_hash_table_add(search->addresses, GSIZE_TO_POINTER(address)) ||
	    search->functions->len == MAX_PROBED_FUNCTIONS)
		return;
	CountedFunction function = { .name = g_strdup(name), .address = address };

	g_array_append_val(search->functions, function);
}

static void consider_go_functions(Search *search)
{
	GoWindow records = { .image = search->image }, names = { .image = search->image };
	GoFunction function;

	for (size_t i = 0; search->go && i < search->go->count; i++) {
		if (!go_table_function(search->go, &records, i, &function))
			continue;
		g_autofree char *name = go_table_name(search->go, &names, function.name);

		if (name)
			consider(search, name, function.start);
	}
}

static bool check_outcome(const Search *search, const char *module, GError **error)
{
	guint count = g_hash_table_size(search->addresses);

	if (count > MAX_PROBED_FUNCTIONS)
		return fail(error, ERROR_LIMIT,
		            "--calls: %s functions in %s match '%s'; narrow that to at most %d",
		            format_count(count).text, module, search->glob, MAX_PROBED_FUNCTIONS);
	if (search->functions->len)
		return true;
	g_autofree char *names = near_names_list(search->near, G_MAXUINT, "");

	return fail(error, ERROR_ABSENT, "--calls: no function in %s matches '%s'; %s", module,
	            search->glob, names ?: "it has no symbols, so use a copy that is not stripped");
}

GArray *function_search(const ElfImage *image, const char *module, const char *glob, GError **error)
{
	g_auto(NearNames) near;
	g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(CountedFunction));
	g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
	Search search = { image, go_table_new(image), glob, functions, addresses, &near };

	near_names_init(&near, glob);
	g_array_set_clear_func(functions, counted_function_clear);
	elf_visit_functions(image, consider, &search);
	consider_go_functions(&search);
	bool found = check_outcome(&search, module, error);

	go_table_free(search.go);
	return found ? g_steal_pointer(&functions) : NULL;
}
