/* The files that a recording maps, matched with files on this machine that are known to be the
 * same. */
#pragma once

#include "common/elf/symbols.h"
#include "common/unwind/table.h"
#include "converter/import/perf/data/header.h"
#include "converter/profile/profile.h"
#include "converter/symbols/places.h"

/* What an MMAP or MMAP2 record says of its file. What it does not say is zero. */
typedef struct {
	const char *path;
	const char *build_id;
	uint64_t device;
	uint64_t inode;
	uint64_t generation;
	uint64_t offset; /* of the mapping */
	uint64_t size;
} RecordedFile;

typedef struct {
	uint32_t number; /* from 1 */
	RecordedFile file;
	bool is_executable;

	/* After perf_binaries_look_for(): */
	ModuleId module;
	ElfImage *image; /* NULL if it was not found */
	char *image_path;
	bool has_bias; /* only a debug file was found, and an address is an offset plus `bias` */
	uint64_t bias;
	UnwindTable *unwind;
	SymbolTable *vdso_symbols;
} PerfBinary;

typedef struct PerfBinaries PerfBinaries;

/* The arguments must outlive the result. */
PerfBinaries *perf_binaries_new(Profile *profile, const PerfHeader *header, const Places *places);
void perf_binaries_free(PerfBinaries *binaries);

/* Opens nothing yet. */
PerfBinary *perf_binaries_add(PerfBinaries *binaries, const RecordedFile *file);

void perf_binaries_look_for(PerfBinaries *binaries, PerfBinary *binary, bool is_this_kernel);

/* The frame for a byte of the file, as the symbolizer wants it. */
FrameId perf_binaries_frame(PerfBinaries *binaries, const PerfBinary *binary, uint64_t offset);

/* False if there is no file of a known processor to take the rule from. */
bool perf_binaries_rule(PerfBinaries *binaries, PerfBinary *binary, uint64_t offset,
                        UnwindRule *rule);
