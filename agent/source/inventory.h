/* Writes all that one heap still holds, at one moment. It replaces that heap's earlier ones. */
#pragma once

#include "agent/source/kept_sample.h"

extern const TraceMetric HEAP_METRICS[4];

/* A process can have one of each. */
typedef enum { HEAP_OF_MALLOC, HEAP_OF_RUNTIME } HeapKind;

typedef struct {
	const KeptSample *sample; /* holdings with the same pointer may be joined */
	int64_t born_ns;          /* 0 if that was before the recording */
	double bytes;
	double objects;
} Holding;

/*
 * It takes an array of Holdings, and joins neighbours in time if there are many. Gives how long
 * the next one should wait, so that they stay a small part of the trace. After an exec, write an
 * empty one for each heap that the old program had.
 */
int64_t inventory_write(TraceWriter *writer, uint32_t pid, HeapKind heap, int64_t time_ns,
                        const GArray *holdings);

/* Writes a sample of the kind SAMPLE_ALLOCATED. Fractions are rounded without bias. */
void allocation_write(TraceWriter *writer, const KeptSample *sample, int64_t time_ns, double bytes,
                      double objects);
