/*
 * Puts records in time order. perf empties one CPU's buffer after another, in rounds, and a round
 * overlaps only the next. Without rounds, up to 96 MiB of records are held back.
 */
#pragma once

#include "converter/import/perf/data/record.h"

typedef void (*RecordVisitor)(void *context, const PerfRecord *record);

typedef struct {
	RecordVisitor visit;
	void *context;
	GArray *held;
	size_t bytes;
	uint64_t latest;       /* of all times so far */
	uint64_t round_latest; /* the same, when the last round ended */
} PerfSorter;

void perf_sorter_init(PerfSorter *sorter, RecordVisitor visit, void *context);

/* Copies the record. */
void perf_sorter_add(PerfSorter *sorter, const PerfRecord *record, uint64_t time);
void perf_sorter_end_round(PerfSorter *sorter);

/* Visits what is left, and frees it. */
void perf_sorter_finish(PerfSorter *sorter);
