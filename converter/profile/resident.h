/*
 * The resident sizes of processes over time. They belong to no stack, and so are no metric. Their
 * memory is bounded: of very many readings, the peak and the last of each stretch stay.
 */
#pragma once

#include <glib.h>

#include "common/base/interner.h"
#include "converter/profile/ids.h"

/* It holds until the next one. */
typedef struct {
	int64_t time_ns; /* Unix time */
	int64_t bytes;   /* 0 while the process is not there, or not recorded */
} SizePoint;

typedef struct {
	StringId host;
	uint32_t pid;
	StringId name;
} ResidentKey;

typedef struct {
	ResidentKey key;
	GArray *points;    /* of SizePoint; in order of time once they are settled */
	SizePoint earlier; /* the latest before the selected time */
	SizePoint latest;  /* of all before its end */
	uint64_t run_id;   /* that `latest` is of */

	/* Once they are settled. None is 0. */
	int64_t first_bytes, peak_bytes, last_bytes;
} ResidentProcess;

typedef struct {
	GArray *processes; /* of ResidentProcess; the highest peak first once they are settled */
	Interner keys;
	GHashTable *run_ends; /* of int64_t, by a pointer to the run's ID */
	size_t point_count;
	int64_t stretch_ns; /* 0 until there were too many points */
} Resident;

void resident_init(Resident *resident);
void resident_clear(Resident *resident);

/* They may come in any order. `from_ns` is the start of the selected time. */
void resident_add(Resident *resident, ResidentKey key, uint64_t run_id, SizePoint point,
                  int64_t from_ns);

/* No size is known for longer than its run goes on. */
void resident_extend_run(Resident *resident, uint64_t run_id, int64_t end_ns);

/* After the last input, with the profile's time. `kept` has the keys to keep, without names, or is
 * NULL for all. */
void resident_settle(Resident *resident, int64_t start_ns, int64_t end_ns, const Interner *kept);

static inline ResidentProcess *resident_process(const Resident *resident, guint index)
{
	return &g_array_index(resident->processes, ResidentProcess, index);
}

/* A new array of SizePoint: the sum of the processes with that host and PID, or of all if it is
 * NULL. */
GArray *resident_sum(const Resident *resident, const ResidentKey *only, int64_t stretch_ns);
