#include "converter/commands/top/origins.h"

#include <string.h>

#include "converter/runtime/runtimes.h"

enum { MOST_PARTS = 4 };

/* As node:fs/promises, which is no path. */
static bool is_built_in(const char *file)
{
	return g_str_has_prefix(file, "node:");
}

/* A runtime's functions all have its interpreter as their module. pprof does not mark them. */
static bool shows_file(const CallSite *site)
{
	const char *file = site->function_file;

	return *file && (site->kind == SITE_JIT || site->kind == SITE_INTERPRETED ||
	                 !*site->module || is_built_in(file) || runtimes_running(file));
}

/* The end of the path that has one more part than `end`, or else the same. */
static const char *lengthen(const char *path, const char *end)
{
	const char *slash = end > path ? memrchr(path, '/', end - path - 1) : NULL;

	return slash ? slash + 1 : path;
}

/* Maps each end of a path to that path, or to NULL if several have it. */
static void add_ends(GHashTable *owners, const char *path)
{
	const char *end = names_base(path);
	void *owner;

	for (int i = 0; i < MOST_PARTS; i++, end = lengthen(path, end)) {
		bool is_shared =
			g_hash_table_lookup_extended(owners, end, NULL, &owner) && owner != path;

		g_hash_table_insert(owners, (char *)end, is_shared ? NULL : (char *)path);
	}
}

/* As much of its end as tells it from the other files, and from every package's entry file. */
static const char *shorten(GHashTable *owners, const char *path)
{
	const char *end = names_base(path);

	if (is_built_in(path))
		return path;
	if (g_str_has_prefix(end, "__") || g_str_has_prefix(end, "index."))
		end = lengthen(path, end);
	for (int i = 0; i < MOST_PARTS; i++, end = lengthen(path, end))
		if (g_hash_table_lookup(owners, end))
			return end;
	return path;
}

/* "run [a.js]" becomes "run", and "run [a.js:12]" becomes "run [line 12]". */
static const char *name_without_file(Names *names, const CallSite *site)
{
	const char *places[] = { site->function_file, names_base(site->function_file) };

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *start = g_strdup_printf("%s [%s", site->name.plain, places[i]);

		if (!g_str_has_prefix(site->name.distinct, start))
			continue;
		const char *rest = site->name.distinct + strlen(start);

		if (g_str_equal(rest, "]"))
			return site->name.plain;
		if (*rest == ':') {
			g_autofree char *name =
				g_strdup_printf("%s [line %s", site->name.plain, rest + 1);

			return names_add(names, name);
		}
	}
	return site->name.distinct;
}

Origin *origins_list(const CallTree *tree)
{
	Origin *origins = g_new0(Origin, tree->sites.count + 1);
	g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);

	for (CallSiteId id = 1; id <= tree->sites.count; id++) {
		const CallSite *site = interner_key(&tree->sites, id);

		if (shows_file(site))
			add_ends(owners, site->function_file);
	}
	for (CallSiteId id = 1; id <= tree->sites.count; id++) {
		const CallSite *site = interner_key(&tree->sites, id);

		origins[id] = (Origin){ site->module, site->name.distinct };
		if (shows_file(site))
			origins[id] = (Origin){ names_add(tree->names,
				                          shorten(owners, site->function_file)),
				                name_without_file(tree->names, site) };
	}
	return origins;
}
