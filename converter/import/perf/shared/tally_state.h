/* What tally.c, tally_waits.c and tally_default.c share. */
#pragma once

#include "converter/import/perf/shared/tally_input.h"

typedef struct {
	MetricId metric; /* NO_METRIC if it has neither a name nor periods */
	MetricId total;  /* over all kinds of core; mostly the same as `metric` */
	LabelSetId labels;
	StringId last_host;
	LabelSetId labels_on_host; /* with that one */
	bool is_named;
	bool counts_ns;
	bool lacks_periods;
	bool fires_at_switch;
	bool is_off_cpu;
	int64_t interval_ns;
	uint32_t rank;

	/* Of its samples that were selected. */
	uint64_t kept;
	int64_t first_period;
	bool has_uneven_periods;
} TalliedEvent;

/* Switch records and --off-cpu tell of the same waits, so only the first to come counts. */
typedef enum { BLOCKS_UNKNOWN, BLOCKS_FROM_SWITCHES, BLOCKS_FROM_OFF_CPU } BlockSource;

struct PerfTally {
	Profile *profile;
	const char *name;
	GArray *events;    /* of TalliedEvent, from 1 */
	GHashTable *tasks; /* by tid */
	MetricId samples;
	MetricId cpu;
	MetricId cpu_source; /* the total that `cpu` is taken from, or NO_METRIC */
	MetricId wait;       /* NO_METRIC until there is one */
	MetricId wall;
	BlockSource block_source;
	bool follows_cpu_profile; /* an earlier input measured CPU time */
	uint64_t sample_count;
	int64_t first_ns;
	int64_t last_ns;
};

static inline TalliedEvent *tally_event(const PerfTally *tally, uint32_t number)
{
	return &g_array_index(tally->events, TalliedEvent, number);
}

static inline void tally_note_time(PerfTally *tally, int64_t time_ns)
{
	if (!time_ns)
		return;
	tally->first_ns = tally->first_ns ? MIN(tally->first_ns, time_ns) : time_ns;
	tally->last_ns = MAX(tally->last_ns, time_ns);
}

/* The event may be number 0, which has no labels of its own. */
LabelSetId tally_labels(PerfTally *tally, uint32_t event_number, ThreadId thread);

/* Sets the profile's default metric, and notes what that leaves out. */
void tally_choose_default(const PerfTally *tally);
