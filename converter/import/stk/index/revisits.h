/*
 * Two things of a skipped file in the selected time are too many for an index, and seldom matter.
 * Whether they do is known only after the last input, and then those segments are read for them.
 */
#pragma once

#include "converter/import/stk/index/index.h"

typedef struct Revisits Revisits;

Revisits *revisits_new(Profile *profile);
void revisits_free(Revisits *revisits);

/* How many samples lie in the selected part of the segment. It matters if any are lost. */
void revisits_add_count(Revisits *revisits, const char *path, const IndexSegment *segment);

/* The resident sizes in the part. They matter if one of its processes has a selected sample. */
void revisits_add_sizes(Revisits *revisits, const char *path, StringId host, const IndexPart *part);

void revisits_make(Revisits *revisits);
