/* Adds an input's markers to a profile's timeline. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	const char *key;
	const char *value;
} MarkerField;

/* What an importer hands over. Any of the texts may be NULL. */
typedef struct {
	ThreadId thread;
	const char *name;
	int64_t start_ns;
	int64_t end_ns; /* 0 for an instant */
	CategoryId category;
	const char *text;
	const char *type;
	const MarkerField *fields;
	size_t field_count;
} NewMarker;

/* Does nothing without a timeline, or if the selection refuses the marker's thread or time. */
void profile_add_marker(Profile *profile, const NewMarker *marker);
