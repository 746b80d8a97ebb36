#include "converter/symbols/dwarf/source_files.h"

#include "converter/symbols/dwarf/die.h"
#include "converter/symbols/dwarf/line_table.h"

/* After dwz, many units share one table. */
static const DecodedLines *file_table_of(Unit *unit)
{
	DebugFile *file = unit->file;
	LineTable table;

	if (!line_table_find(unit, &table))
		return NULL;
	if (!file->file_tables)
		file->file_tables =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)decoded_lines_free);
	DecodedLines *lines = g_hash_table_lookup(file->file_tables, table.header.data);

	if (!lines && (lines = line_table_decode(&table, NULL, 0)))
		g_hash_table_insert(file->file_tables, (void *)table.header.data, lines);
	return lines;
}

/* g_canonicalize_filename() would make a relative path, as Debian's builds have, absolute. */
static void walk_path(GString *path, const char *steps)
{
	if (*steps == '/')
		g_string_assign(path, "/");
	while (*(steps += strspn(steps, "/"))) {
		size_t length = strcspn(steps, "/");
		const char *slash = strrchr(path->str, '/');
		const char *last = slash ? slash + 1 : path->str;

		if (length == 2 && g_str_has_prefix(steps, "..") && *last &&
		    !g_str_equal(last, "..")) {
			g_string_truncate(path, slash ? MAX(slash - path->str, 1) : 0);
		} else if (length != 1 || *steps != '.') {
			if (*last)
				g_string_append_c(path, '/');
			g_string_append_len(path, steps, (gssize)length);
		}
		steps += length;
	}
}

static bool lies_in(const char *path, const char *folder)
{
	return g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

static bool points_into(const char *text, const void *data, size_t size)
{
	return (uintptr_t)text - (uintptr_t)data < size;
}

/*
 * -fdebug-prefix-map=$PWD= leaves folder 0 empty, and libdw joins even that with a slash. A name
 * that was absolute already is one that it has not copied.
 */
static bool has_empty_folder(const Unit *unit, const DecodedLines *lines, const char *name)
{
	const Cursor *sections = unit->file->sections.at;
	const char *const *folders;
	size_t count;

	if (dwarf_getsrcdirs(lines->files, &folders, &count) != 0 || !folders[0] || *folders[0] ||
	    points_into(name, lines->table->str, lines->table->len) ||
	    points_into(name, sections[DEBUG_LINE_STR].data, sections[DEBUG_LINE_STR].size) ||
	    points_into(name, sections[DEBUG_STR].data, sections[DEBUG_STR].size) ||
	    !unit_spend(unit, COST_STEPS, count))
		return false;
	for (size_t i = 1; i < count; i++)
		if (*folders[i] && lies_in(name, folders[i]))
			return false;
	return true;
}

/* libdw has joined the name to its own folder. That may in turn lie in folder 0. */
static char *make_path(Unit *unit, uint64_t number)
{
	const DecodedLines *lines = file_table_of(unit);
	const char *const *folders;

	if (!lines || number >= lines->file_count ||
	    dwarf_getsrcdirs(lines->files, &folders, &(size_t){ 0 }) != 0)
		return NULL;
	/* Before DWARF 5 there is no file 0, and the unit tells folder 0. */
	if (!folders[0] && number == 0)
		return NULL;
	const char *name = dwarf_filesrc(lines->files, number, NULL, NULL);
	const char *base = folders[0] ? folders[0] : unit_comp_dir(unit);
	GString *path = g_string_new(NULL);

	if (base && !(folders[0] && lies_in(name, base)))
		walk_path(path, base);
	walk_path(path, name + has_empty_folder(unit, lines, name));
	return g_string_free(path, FALSE);
}

const char *source_file_path(Unit *unit, uint64_t number)
{
	void *key = GSIZE_TO_POINTER(number), *path;

	if (unit->skeleton)
		unit = unit->skeleton;
	if (!unit->paths)
		unit->paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!g_hash_table_lookup_extended(unit->paths, key, NULL, &path)) {
		path = make_path(unit, number);
		g_hash_table_insert(unit->paths, key, path);
	}
	return path;
}
