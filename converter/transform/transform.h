/*
 * An option that changes a symbolized profile. A new one is a file here and a row in transforms.c;
 * every verb that reads a profile then offers it.
 */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	const char *section;  /* of the help: "Select", "Shape" or "Edit" */
	const char *option;   /* without its dashes */
	const char *argument; /* for the help; NULL if the option takes none */
	const char *help;
	bool needs_timeline; /* or markers */
	bool needs_wakers;

	/* `values` has one text for each time the option was given, or is NULL if it takes none. */
	bool (*check)(char *const *values, GError **error); /* before any input; may be NULL */
	bool (*apply)(Profile *profile, char *const *values, GError **error);
} Transform;

extern const Transform no_inline_transform, wakers_transform;

extern const Transform focus_transform, hide_transform, ignore_transform, module_transform;
extern const Transform label_frames_transform, marker_search_transform, merge_threads_transform,
	set_name_transform, symbolicate_wasm_transform;

/* For an option of which the last one given counts. */
const char *transform_last_value(char *const *values);

/* A file that an option names. It is read for the check and again for each profile. */
GMappedFile *transform_map_file(const char *path, GError **error);
