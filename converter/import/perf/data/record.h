/* The records of a perf.data file, and the fields of its samples. */
#pragma once

#include "converter/import/perf/data/events.h"

/* Those that linux/perf_event.h does not have: newer ones, and perf's own. */
enum {
	PERF_DEFERRED_CALLCHAIN = 22,
	PERF_HEADER_ATTR = 64,
	PERF_TRACING_DATA = 66,
	PERF_BUILD_ID = 67,
	PERF_FINISHED_ROUND = 68,
	PERF_AUXTRACE = 71,
	PERF_EVENT_UPDATE = 78,
	PERF_FEATURE = 80,
	PERF_COMPRESSED = 81,
	PERF_COMPRESSED2 = 83,
};

#define PERF_CONTEXT_DEFERRED ((uint64_t)-640)

typedef struct {
	uint32_t type;
	uint16_t misc;
	Cursor body;
} PerfRecord;

/* What the event does not record is zero. The cursors point into the record. */
typedef struct {
	PerfEvent *event;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint64_t ip;
	uint64_t period;
	bool is_in_kernel;
	bool is_in_guest;
	Cursor counters; /* the totals that were read along */
	Cursor callchain;
	uint64_t register_abi;
	Cursor registers;
	Cursor stack;
} PerfSample;

/*
 * For any other record of the kernel's it gives the event, task and time. False if it is damaged.
 */
bool perf_record_parse(const PerfRecord *record, const PerfEvents *events, PerfSample *sample);

/* Takes the next counter from `counters`. */
bool perf_sample_next_counter(PerfSample *sample, uint64_t *id, uint64_t *value);
