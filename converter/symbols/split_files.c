#include "converter/symbols/split_files.h"

#include "common/base/error.h"
#include "converter/symbols/dwarf/die.h"
#include "converter/symbols/dwarf/split.h"

struct SplitFiles {
	const Places *places;
	const char *module_path;
	const char *debug_path;
	gsize has_looked_for_packages;
	GArray *packages; /* of DebugSections */
	GMutex lock;      /* for the rest */
	char *missing;
	char *damage;
};

SplitFiles *split_files_new(const Places *places, const char *module_path, const char *debug_path)
{
	SplitFiles *files = g_new(SplitFiles, 1);

	*files = (SplitFiles){ .places = places,
		               .module_path = module_path,
		               .debug_path = debug_path,
		               .packages = g_array_new(FALSE, FALSE, sizeof(DebugSections)) };
	g_array_set_clear_func(files->packages, (GDestroyNotify)debug_sections_clear);
	g_mutex_init(&files->lock);
	return files;
}

void split_files_free(SplitFiles *files)
{
	if (!files)
		return;
	g_array_unref(files->packages);
	g_mutex_clear(&files->lock);
	g_free(files->missing);
	g_free(files->damage);
	g_free(files);
}

/* Keeps the first in the alphabet, so that the message does not depend on the threads' timing. */
static void note(SplitFiles *files, char **kept, const char *text)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&files->lock);

	if (*kept && strcmp(*kept, text) <= 0)
		return;
	g_free(*kept);
	*kept = g_strdup(text);
}

static bool load(SplitFiles *files, const char *path, DebugSections *sections)
{
	g_autoptr(GError) error = NULL;
	const Opener *opener = files->places->opener;

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) && !opener_is_needed(opener, path))
		return false;
	g_autoptr(ElfImage) image = opener_open(opener, path, &error);

	if (!image && error->code == ERROR_ABSENT)
		return false;
	if (image && debug_sections_load(sections, image, path, true, &error))
		return true;
	note(files, &files->damage, error->message);
	return false;
}

static Unit *open_unit(SplitFiles *files, const DebugSections *sections, Unit *skeleton)
{
	g_autoptr(GError) error = NULL;
	Unit *unit = split_unit_open(sections, skeleton, &error);

	if (error)
		note(files, &files->damage, error->message);
	return unit;
}

static void load_packages(SplitFiles *files)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *recorded = g_strconcat(files->module_path, ".dwp", NULL);
	g_autofree char *found = g_strconcat(files->debug_path, ".dwp", NULL);
	DebugSections sections;

	places_of_path(files->places, recorded, paths);
	g_ptr_array_add(paths, g_strdup(found));
	debug_dirs_find_name(files->places->debug_dirs, recorded, paths);
	for (guint i = 0; i < paths->len; i++) {
		guint first;

		g_ptr_array_find_with_equal_func(paths, paths->pdata[i], g_str_equal, &first);
		if (first == i && load(files, paths->pdata[i], &sections))
			g_array_append_val(files->packages, sections);
	}
}

static Unit *open_from_package(SplitFiles *files, Unit *skeleton)
{
	Unit *unit = NULL;

	if (g_once_init_enter(&files->has_looked_for_packages)) {
		load_packages(files);
		g_once_init_leave(&files->has_looked_for_packages, 1);
	}
	for (guint i = 0; i < files->packages->len && !unit; i++)
		unit = open_unit(files, &g_array_index(files->packages, DebugSections, i),
		                 skeleton);
	return unit;
}

static Unit *open_from_dwo(SplitFiles *files, Unit *skeleton)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	const char *name = unit_dwo_name(skeleton), *folder = unit_comp_dir(skeleton);
	g_autofree char *base_name = g_path_get_basename(name);
	g_autofree char *built = folder && !g_path_is_absolute(name)
	                                 ? g_build_filename(folder, name, NULL)
	                                 : g_strdup(name);
	Unit *unit = NULL;

	places_of_path(files->places, built, paths);
	g_ptr_array_add(paths, places_beside(files->debug_path, name));
	g_ptr_array_add(paths, places_beside(files->debug_path, base_name));
	debug_dirs_find_name(files->places->debug_dirs, name, paths);
	for (guint i = 0; i < paths->len && !unit; i++) {
		DebugSections sections;

		if (load(files, paths->pdata[i], &sections)) {
			unit = open_unit(files, &sections, skeleton);
			debug_sections_clear(&sections);
		}
	}
	if (!unit)
		note(files, &files->missing, built);
	return unit;
}

Unit *split_files_open_unit(Unit *skeleton, void *files)
{
	Unit *unit = open_from_package(files, skeleton);

	return unit ? unit : open_from_dwo(files, skeleton);
}

const char *split_files_missing(const SplitFiles *files)
{
	return files->missing;
}

const char *split_files_damage(const SplitFiles *files)
{
	return files->damage;
}
