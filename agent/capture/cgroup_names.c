#include "agent/capture/cgroup_names.h"

#include <string.h>

enum { ID_DIGITS = 64, SHORT_ID_DIGITS = 12, FULL_GENERATION = 8192 };

typedef struct {
	uint64_t number; /* first, for the table */
	int rank;
	char container[SHORT_ID_DIGITS + 1];
	char unit[];
} Entry;

struct CgroupNames {
	GHashTable *young;
	GHashTable *old;
};

static GHashTable *new_generation(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

CgroupNames *cgroup_names_new(void)
{
	CgroupNames *names = g_new(CgroupNames, 1);

	*names = (CgroupNames){ new_generation(), new_generation() };
	return names;
}

void cgroup_names_free(CgroupNames *names)
{
	if (!names)
		return;
	g_hash_table_unref(names->young);
	g_hash_table_unref(names->old);
	g_free(names);
}

/* The kinds of unit that have processes. */
static bool is_unit(const char *name)
{
	static const char *const endings[] = { ".service", ".scope", ".socket",
		                               ".mount",   ".swap",  NULL };
	const char *dot = strrchr(name, '.');

	return dot && dot != name && g_strv_contains(endings, dot);
}

/*
 * The innermost, since a user's manager and a container have units of their own. Such a manager
 * itself is in an init.scope, and is better known by the unit around that.
 */
static const char *find_unit(const char *const *path)
{
	const char *unit = "";

	for (; *path && (!*unit || g_str_equal(unit, "init.scope")); path++)
		if (is_unit(*path))
			unit = *path;
	/* systemd puts this before a name that could be taken for one of the kernel's files. */
	return unit + (*unit == '_');
}

/* Runtimes write ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. */
static const char *container_id_in(const char *name)
{
	size_t end = strlen(name) - (g_str_has_suffix(name, ".scope") ? strlen(".scope") : 0);

	/* conmon watches a container from outside. */
	if (end < ID_DIGITS || strstr(name, "conmon-"))
		return NULL;
	const char *id = name + end - ID_DIGITS;
	bool stands_apart = id == name || id[-1] == '-' || id[-1] == ':';

	return stands_apart && strspn(id, "0123456789abcdef") == ID_DIGITS ? id : NULL;
}

static const char *find_container(const char *const *path)
{
	const char *id = NULL;

	for (; *path && !id; path++)
		id = container_id_in(*path);
	return id ?: "";
}

void cgroup_names_add(CgroupNames *names, uint64_t number, const char *const *path,
                      bool is_of_controller)
{
	const char *unit = find_unit(path), *container = find_container(path);
	/*
	 * A runtime may leave a container in its daemon's unit in the hierarchies that it does not
	 * manage, and systemd mirrors only the upper part of its tree in those of controllers.
	 */
	int rank = (*container ? 4 : 0) + (*unit ? 2 : 0) + !is_of_controller;
	const Entry *known = g_hash_table_lookup(names->young, &number);

	if (known && known->rank >= rank)
		return;
	Entry *entry = g_malloc(sizeof *entry + strlen(unit) + 1);

	entry->number = number;
	entry->rank = rank;
	g_strlcpy(entry->container, container, sizeof entry->container);
	memcpy(entry->unit, unit, strlen(unit) + 1);
	g_hash_table_add(names->young, entry);
}

CgroupLabels cgroup_names_find(const CgroupNames *names, uint64_t number)
{
	const Entry *entry = g_hash_table_lookup(names->young, &number)
	                             ?: g_hash_table_lookup(names->old, &number);

	return entry ? (CgroupLabels){ entry->unit, entry->container } : (CgroupLabels){ "", "" };
}

bool cgroup_names_age(CgroupNames *names)
{
	if (g_hash_table_size(names->young) < FULL_GENERATION)
		return false;
	g_hash_table_unref(names->old);
	*names = (CgroupNames){ .young = new_generation(), .old = names->young };
	return true;
}
