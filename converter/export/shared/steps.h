/* What a Sequence holds. sequence.h makes one. */
#pragma once

#include "converter/export/shared/tracks.h"
#include "converter/wording/names.h"

typedef struct {
	int64_t time_ns; /* from the sequence's origin */
	int64_t value;
	int64_t cpu_ns;
	StackId stack;
	LabelSetId labels; /* stands for all sets with its host, unit and container */
	uint16_t track;
	bool is_wait;
	uint8_t state;  /* of a wait: a WaitState */
	bool is_pruned; /* the stack went on, in callees that had no room */
} Step;

/* What a format spends at most, in bytes, and what it may spend. */
typedef struct {
	size_t step_cost;
	size_t step_frame_cost; /* for each frame of each step's stack */
	size_t steps_budget;

	size_t stack_cost;
	size_t frame_cost;  /* for each distinct one; functions also cost their texts */
	bool repeats_texts; /* for each frame of a function */
	size_t stacks_budget;

	bool has_clock; /* shows markers, and spreads a wait or a span over the time it took */
} SequenceRules;

typedef struct {
	const Profile *profile;
	MetricId metric;
	Names *names;
	Tracks tracks;
	GArray *steps;     /* of Step, by track and then time. They add up to the metric's total. */
	int64_t origin_ns; /* Unix time, a whole millisecond; 0 if nothing has a time */
	int64_t interval_ns;
	bool has_times;
	bool has_cpu;       /* steps tell their CPU time, and none is a wait */
	int64_t merged_ns;  /* as in Timeline */
	GPtrArray *caveats; /* lines about what was merged, left out or made up */
} Sequence;

void sequence_warn(Sequence *sequence, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline Step *sequence_step(const Sequence *sequence, guint index)
{
	return &g_array_index(sequence->steps, Step, index);
}

/* The index after the last step of `track`, whose steps begin at `first`. */
guint sequence_track_end(const Sequence *sequence, guint track, guint first);
