/* Finds the source of a profile's functions, and judges whether it is the one that ran. */
#pragma once

#include "converter/profile/profile.h"
#include "converter/source/source_options.h"
#include "converter/source/source_text.h"

typedef struct SourceFiles SourceFiles;

/* Both last as long as the SourceFiles. Equal files are one pointer. */
typedef struct {
	const SourceText *text; /* or NULL */
	/*
	 * Why there is no text and how to supply it, or why it may not be the one that ran; or
	 * NULL. A phrase that names the file, and is not yet printable.
	 */
	const char *remark;
} Source;

/* The profile and the options' parts must outlive it. */
SourceFiles *source_files_new(const Profile *profile, const SourceOptions *options);
void source_files_free(SourceFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceFiles, source_files_free)

/* Before the first search: later frames, such as BEFORE's in a comparison, are of other source. */
void source_files_stop_at(SourceFiles *files, FrameId frame);

/* `file` has some of the function's lines, and need not be the one that it starts in. */
Source source_files_find(SourceFiles *files, FunctionId function, StringId file);
