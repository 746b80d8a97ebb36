#include "agent/process/function_search.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/error.h"
#include "common/elf/go_table.h"
#include "common/elf/symbols.h"
#include "common/unwind/x86_64_go_entry.h"

enum { NEAR_NAMES = 5, MAX_COMPARED = 64 };

typedef struct {
	char *name;
	unsigned distance;
} NearName;

typedef struct {
	const ElfImage *image;
	GoTable *go;
	const char *glob;
	char *stem; /* the glob's letters */
	GArray *places;
	GHashTable *addresses; /* one function can have several names */
	NearName near[NEAR_NAMES];
} Search;

/* The fewest edits that make `stem` a part of `name`, whatever the case; then the shorter name. */
static unsigned distance_to(const char *stem, const char *name)
{
	size_t length = MIN(strlen(stem), MAX_COMPARED);
	unsigned edits[MAX_COMPARED + 1], fewest = length;

	for (size_t i = 0; i <= length; i++)
		edits[i] = i;
	for (const char *letter = name; *letter; letter++) {
		unsigned diagonal = 0;

		for (size_t i = 1; i <= length; i++) {
			unsigned replaced = diagonal + (g_ascii_tolower(*letter) !=
			                                g_ascii_tolower(stem[i - 1]));

			diagonal = edits[i];
			edits[i] = MIN(replaced, MIN(edits[i], edits[i - 1]) + 1);
		}
		fewest = MIN(fewest, edits[length]);
	}
	return fewest << 16 | MIN(strlen(name), UINT16_MAX);
}

static void rank_name(Search *search, const char *name)
{
	NearName candidate = { g_strdup(name), distance_to(search->stem, name) };

	for (NearName *near = search->near; near < search->near + NEAR_NAMES && candidate.name;
	     near++) {
		if (!near->name || candidate.distance < near->distance) {
			NearName displaced = *near;

			*near = candidate;
			candidate = displaced;
		}
	}
	g_free(candidate.name);
}

static void consider(void *context, const char *name, uint64_t address)
{
	Search *search = context;
	const ElfImage *image = search->image;
	uint64_t offset;

	/* A cold part is entered by a jump, in the middle of a call. */
	if (strstr(name, ".cold"))
		return;
	if (fnmatch(search->glob, name, 0) != 0) {
		if (!search->places->len)
			rank_name(search, name);
		return;
	}
	if (!g_hash_table_add(search->addresses, GSIZE_TO_POINTER(address)) ||
	    search->places->len == MAX_PROBED_FUNCTIONS)
		return;
	if (search->go)
		address = go_entry_after_stack_check(image, address);
	if (segments_offset_of(image->segments, image->segment_count, address, &offset)) {
		ProbePlace place = { g_strdup(name), offset };

		g_array_append_val(search->places, place);
	}
}

static void consider_go_functions(Search *search)
{
	GoFunction function = { 0 };

	while (search->go && function.end != UINT64_MAX) {
		if (go_table_find(search->go, function.end, &function)) {
			g_autofree char *name = go_table_name(search->go, &function);

			consider(search, name, function.start);
		}
	}
}

static bool check_outcome(const Search *search, const char *module, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	guint count = g_hash_table_size(search->addresses);

	if (count > MAX_PROBED_FUNCTIONS)
		return fail(error, ERROR_LIMIT,
		            "--calls: %u functions in %s match '%s'; narrow that to at most %d",
		            count, module, search->glob, MAX_PROBED_FUNCTIONS);
	if (search->places->len)
		return true;
	for (int i = 0; i < NEAR_NAMES && search->near[i].name; i++)
		g_string_append_printf(names, "%s%s",
		                       i ? ", " : "near names: ", search->near[i].name);
	return fail(error, ERROR_ABSENT, "--calls: no function in %s matches '%s'; %s", module,
	            search->glob,
	            names->len ? names->str
	                       : "it has no symbols, so use a copy that is not stripped");
}

static void clear_place(void *place)
{
	g_free(((ProbePlace *)place)->name);
}

GArray *function_search(const ElfImage *image, const char *module, const char *glob, GError **error)
{
	g_auto(GStrv) parts = g_strsplit_set(glob, "*?[]", 0);
	g_autofree char *stem = g_strjoinv("", parts);
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(ProbePlace));
	g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
	Search search = { image, go_table_new(image), glob, stem, places, addresses, { { 0 } } };

	g_array_set_clear_func(places, clear_place);
	elf_visit_functions(image, consider, &search);
	consider_go_functions(&search);
	bool found = check_outcome(&search, module, error);

	go_table_free(search.go);
	for (int i = 0; i < NEAR_NAMES; i++)
		g_free(search.near[i].name);
	return found ? g_steal_pointer(&places) : NULL;
}
