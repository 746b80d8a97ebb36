/* Finds the .dwp or .dwo file that has the rest of a unit. They are matched by the unit's ID. */
#pragma once

#include "converter/symbols/dwarf/unit.h"
#include "converter/symbols/places.h"

typedef struct SplitFiles SplitFiles;

/* The paths are those of the module as it was recorded, and of the file with the skeletons. */
SplitFiles *split_files_new(const Places *places, const char *module_path, const char *debug_path);
void split_files_free(SplitFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SplitFiles, split_files_free)

/* For Lookup.open_split_unit. */
Unit *split_files_open_unit(Unit *skeleton, void *files);

/* The name of a .dwo file that was needed and not found, or NULL. */
const char *split_files_missing(const SplitFiles *files);

/* Describes a file that was found and could not be read, or is NULL. */
const char *split_files_damage(const SplitFiles *files);
