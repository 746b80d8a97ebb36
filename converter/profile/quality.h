/* How far a profile can be trusted: what its inputs say about their stacks, losses and gaps. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/trace/format.h"
#include "converter/profile/explanation.h"

typedef struct {
	StackEnd end;
	uint32_t module; /* the ModuleId of the last frame that was reached */
	uint64_t samples;
	const Explanation *why; /* a constant; NULL if the agent's words for `end` fit */
} Truncation;

typedef enum {
	GAP_DAMAGE = TRACE_GAP_DAMAGE,              /* part of the input cannot be read */
	GAP_MISSING = TRACE_GAP_MISSING,            /* blocks are absent from the input */
	GAP_CUT_SHORT = TRACE_GAP_CUT_SHORT,        /* the input ends before its recording did */
	GAP_NOT_RECORDING = TRACE_GAP_BETWEEN_RUNS, /* between one run of the agent and the next */
	GAP_UNDECLARED = TRACE_GAP_UNDECLARED, /* samples are there, but not what they measure */
	GAP_LOSS = TRACE_GAP_KIND_COUNT,       /* samples were taken, and counted, but not kept */
} GapKind;

typedef struct {
	GapKind kind;
	int64_t from_ns; /* Unix time; 0 if unknown */
	int64_t to_ns;
	uint64_t samples;  /* for GAP_LOSS and GAP_UNDECLARED */
	char *description; /* a phrase that names the input and the cause */
	const char *cure;  /* a constant; NULL if the usual one for its kind fits */
	uint32_t host;     /* a StringId; 0 if unknown */
} Gap;

typedef struct {
	uint32_t metric; /* as in Quality.judged */
	uint64_t stacks;
	uint64_t truncated;
} MetricStacks;

typedef struct {
	/* Whose samples the figures are of: a declared metric's name, or 0 for the clock's. */
	uint32_t judged;

	/* Of those samples that were selected, in inputs that say how their stacks end. */
	uint64_t stack_ends[STACK_END_COUNT];
	uint64_t unwound_in_kernel;
	GArray *truncations;                  /* of Truncation */
	double wait_ends_ns[STACK_END_COUNT]; /* the same for the time of waits */

	/* Of other inputs, with and without a [truncated] frame. Both are 0 if none has one. */
	uint64_t marked, unmarked;

	/* The same counts sample by sample, so that those above can follow a filter. */
	GArray *tallies;
	GArray *last_tallies; /* of uint32_t by SampleId: an index of `tallies` plus 1, or 0 */
	uint32_t observed;    /* the SampleId that profile_observe() last added to */

	uint64_t lost;
	uint64_t other_samples; /* that have only declared metrics, also if a filter refused them */
	GArray *gaps;           /* of Gap, as they were found. Of very many, only the largest */
	void (*on_gap)(const Gap *gap, void *context); /* sees each as it is added; may be NULL */
	void *on_gap_context;

	uint64_t input_bytes;
	GPtrArray *facts; /* distinct lines about the inputs' origin, such as "host: web1" */
	GPtrArray *notes; /* distinct lines about what the inputs lack, and why */
} Quality;

void quality_init(Quality *quality);
void quality_clear(Quality *quality);

/* These say how the stack of the last observation ended. `metric` is as in `judged`. */
void quality_count_stack(Quality *quality, StackEnd end, uint32_t last_module, uint64_t samples);
void quality_count_truncation(Quality *quality, const Truncation *cut);
void quality_count_wait(Quality *quality, StackEnd end, uint64_t ns);
void quality_count_walk(Quality *quality, uint32_t metric, const Truncation *walk,
                        bool was_in_kernel);

void quality_count_mark(Quality *quality, uint32_t sample, bool is_marked, uint64_t samples);

/* Makes the figures those of a declared metric's samples. */
void quality_judge(Quality *quality, uint32_t metric);

/* A new array by SampleId: how many samples of that metric, as in `judged`, each stands for. */
int64_t *quality_samples_of(const Quality *quality, uint32_t metric, uint32_t sample_count);

/* A new array of MetricStacks, for the metrics that the figures leave out. */
GArray *quality_unjudged_stacks(const Quality *quality);

/* For rewrite.c. `new_ids` is by old SampleId, and 0 takes a sample out of the counts. */
void quality_renumber(Quality *quality, const uint32_t *new_ids);

/* A new array by SampleId: whether an input has said how the sample's stack ended. */
bool *quality_counted_samples(const Quality *quality, uint32_t sample_count);

/* Copies the description. A loss adds to `lost`, and joins the gap before it if the two touch. */
void quality_add_gap(Quality *quality, const Gap *gap);

/*
 * A new list of the gaps, the largest first: by the time that they lack, which for a loss is that
 * of its samples. Damage of unknown extent leads. `period_ns` is 0 if unknown.
 */
GPtrArray *quality_largest_gaps(const Quality *quality, int64_t period_ns);

void quality_add_fact(Quality *quality, const char *name, const char *value);
void quality_add_note(Quality *quality, const char *text);

/* Only the first few notes reach the terminal. */
void quality_add_first_note(Quality *quality, const char *text);

/* The samples that the share of whole stacks is taken from. */
uint64_t quality_user_stacks(const Quality *quality);

static inline bool share_exceeds(uint64_t part, uint64_t total, unsigned percent)
{
	return (double)part * 100 > (double)total * percent;
}
