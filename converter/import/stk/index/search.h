/*
 * Finds the index of a whole file: the collector's, beside it, or else one in the user's cache,
 * where it is put when it had to be made. Nothing is written beside the file.
 */
#pragma once

#include "converter/import/stk/index/index.h"

/* Start from all zeros. */
typedef struct {
	bool has_sought_cache;
	char *cache; /* NULL if there is none */
	bool has_added;
} IndexSearch;

void index_search_clear(IndexSearch *search);

/*
 * NULL if there is none to be had. Also, with no more work, if `is_useless` says so of an index of
 * the file's start.
 */
TraceIndex *index_search_find(IndexSearch *search, const char *path,
                              bool (*is_useless)(const TraceIndex *index, void *context),
                              void *context);
