/*
 * The notes that say what fired. They go into the copy of a snapshot's first block, and not into
 * the ring, so no other snapshot claims them. They also tell a snapshot from any other trace.
 */
#pragma once

#include "common/trace/scanner.h"

/* The first block of a segment, with these texts as its first notes. NULL if it is malformed. */
GBytes *mark_block(const ScannedBlock *block, const GPtrArray *notes);

/* Whether the file begins with such a block. */
bool mark_is_in_file(int fd);
