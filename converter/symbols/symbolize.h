/* Gives native frames their functions, inlined callers, files and lines. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	char **debug_dirs;           /* NULL-terminated, or NULL */
	char *sysroot;               /* or NULL */
	char *debuginfod_url;        /* or NULL, for DEBUGINFOD_URLS */
	const struct Places *places; /* made of those three, or NULL */
	struct KeptNames *kept;      /* what earlier calls have found, for traces only; or NULL */
	bool wants_checksums;        /* of source files */

	/* Called on the caller's thread, before each module that this thread takes. May be NULL. */
	void (*progress)(void *context, const char *module, size_t done, size_t total);
	void *progress_context;
} SymbolOptions;

bool symbol_options_check(const SymbolOptions *options, GError **error);

/*
 * Replaces every FRAME_UNSYMBOLIZED frame that a sample uses, and notes in each module where its
 * names came from. A missing or damaged file only costs detail; the error is for wrong options.
 */
bool symbolize(Profile *profile, const SymbolOptions *options, GError **error);
