/* Weighs the files that could be one source file, and keeps the best. */
#pragma once

#include "converter/source/likeness.h"

/* Each is worse than the next. */
typedef enum { FIT_NONE, FIT_MOVED, FIT_BY_NAME, FIT_LIKELY, FIT_CLOSE, FIT_EXACT } Fit;

typedef struct {
	const char *path;
	const char *top; /* the folder that the user gave for it; or NULL */
	unsigned rank;   /* as in FolderMatch */
	bool is_partial; /* it shares only an end with the recorded path */
	bool is_from_server;
} Candidate;

typedef struct {
	GHashTable *texts; /* SourceText by real path; what is read is kept there */
	bool is_for_sharing;
	bool is_from_here; /* as in sharing.h */
	const char *recorded;
	const char *checksum; /* or "" */
	const Expected *expected;

	/* The best so far. Start with zeros. */
	Fit fit;
	Candidate taken; /* its path may be gone */
	const SourceText *text;
	char *remark; /* for the caller to free */
} SourceChoice;

#define SOURCE_CURE "give its folder with --source-dir"

/* Of two that fit alike, the earlier stays. */
void source_choice_weigh(SourceChoice *choice, Candidate candidate);
