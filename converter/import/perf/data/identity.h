/* Finds the very file that perf saw mapped: by its build ID, or else by its inode. */
#pragma once

#include "converter/import/perf/data/binary.h"
#include "converter/import/perf/data/header.h"
#include "converter/symbols/places.h"

/*
 * Sets the binary's image, or else its bias if only a debug file is found. Gives NULL if it set
 * the image, and else a new string that says why not.
 */
char *perf_identity_find(PerfBinary *binary, const char *build_id, const PerfHeader *header,
                         const Places *places);

/* This machine's vDSO, or NULL. */
ElfImage *perf_identity_own_vdso(void);
