/* The names that come nearest to a glob that matches none. */
#pragma once

#include <glib.h>

enum { NEAR_NAME_COUNT = 5 };

typedef struct {
	char *stem; /* the glob's letters */
	struct NearName {
		char *name;
		unsigned distance;
	} best[NEAR_NAME_COUNT];
} NearNames;

void near_names_init(NearNames *near, const char *glob);
void near_names_clear(NearNames *near);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NearNames, near_names_clear)

void near_names_consider(NearNames *near, const char *name);

/* A new text that lists those with at most so many wrong letters, or NULL if there are none. */
char *near_names_list(const NearNames *near, unsigned most_edits, const char *quote);
