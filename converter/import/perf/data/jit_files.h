/* The perf map and the jitdump file that a recorded process left behind. */
#pragma once

#include "common/jit/names.h"
#include "converter/import/perf/data/header.h"
#include "converter/profile/profile.h"
#include "converter/symbols/places.h"

/* Starts as zeros. */
typedef struct {
	char *dump_path; /* as the process mapped it, or NULL */
	JitNames *names; /* NULL until the files are read */
	bool has_times;  /* that compare with the recording's */
} JitFiles;

typedef struct {
	Profile *profile; /* for notes */
	const PerfHeader *header;
	const Places *places;
	const char *input_path;
} JitSearch;

void jit_files_clear(JitFiles *files);
void jit_files_set_dump(JitFiles *files, const char *path);

/* The code at that address when the sample was taken, or NULL. */
const JitCode *jit_files_find(JitFiles *files, const JitSearch *search, const PerfSample *sample,
                              uint64_t address);
