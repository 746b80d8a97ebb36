/* All buckets of one process, with their latest counts. A reading goes in small steps. */
#pragma once

#include "agent/runtime/go/survival.h"

enum { GO_MAX_BUCKETS = 150000 };

typedef struct {
	uint64_t address;
	uint64_t size;
	uint32_t stack_hash;
	uint16_t depth;
	bool is_new; /* it was not there at the first reading */
	GoCounts counts;

	/* These are heap.c's. */
	GoSurvival survival;
	uint64_t sampled; /* the most that the counts have added up to */
	double allocated; /* each of those, scaled by the rate of its time */
	float share;
	bool has_changed;
} GoEntry;

typedef struct {
	GoProfile profile;
	GArray *entries; /* each keeps its place */
	bool has_read;
	bool is_reading;
	uint64_t head;   /* of the runtime's list */
	uint64_t listed; /* the head at the reading before */
	uint64_t unlisted;
	size_t counted;
} GoBucketTable;

typedef enum {
	GO_TABLE_WHOLE, /* the next step begins another reading */
	GO_TABLE_PARTIAL,
	GO_TABLE_UNREADABLE,
	GO_TABLE_FULL,
	GO_TABLE_MALFORMED,
} GoTableState;

GoTableState go_bucket_table_step(GoBucketTable *table);

static inline GoEntry *go_bucket_table_at(const GoBucketTable *table, size_t number)
{
	return &g_array_index(table->entries, GoEntry, number);
}
