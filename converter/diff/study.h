/* One metric of both sides, as the steps of a comparison share it. BEFORE's figures are scaled. */
#pragma once

#include "converter/diff/roster.h"

/* One side's samples, with their times. */
typedef struct {
	const Profile *profile;
	MetricId metric;
	const uint32_t *stack_nodes; /* by its own StackId */
	const DifferenceSide *facts;
	const uint32_t *hosts; /* by its own LabelSetId */
} StudySide;

typedef struct {
	const DiffTree *tree;
	StudySide sides[SIDE_COUNT];
	const Roster *roster;
	Exposure exposure;
	const Pair *weights;    /* by host; NULL unless hosts are the repeats */
	bool is_time;           /* the metric, so that more of it is slower */
	bool may_do_other_work; /* no fact says that both sides had the same to do */
	Scale scale;
	bool judges_shares; /* the totals are so near that one may have grown at the others' cost */
	bool is_alike;      /* hosts show no function's share to have changed */
	Pair *own;          /* by node */
	RowCost *costs;     /* by row; the total of row 0 is the whole */
} Study;

/* Adds up the costs under this scale, in place of any earlier ones. */
void study_set_scale(Study *study, Scale scale);
void study_clear(Study *study);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Study, study_clear)

static inline uint32_t study_node(const Study *study, Side side, SampleId sample)
{
	const StudySide *from = &study->sides[side];

	return from->stack_nodes[profile_sample(from->profile, sample).stack];
}

static inline double study_factor(const Study *study, Side side)
{
	return side == BEFORE ? study->scale.factor : 1;
}

static inline uint32_t study_host(const Study *study, Side side, SampleId sample)
{
	const StudySide *from = &study->sides[side];

	return from->hosts[profile_sample(from->profile, sample).labels];
}

/* What the sample's host counts for. */
static inline double study_weight(const Study *study, Side side, SampleId sample)
{
	uint32_t host = study->weights ? study_host(study, side, sample) : NO_HOST;

	return host == NO_HOST ? 1 : study->weights[host].of[side];
}

static inline Pair study_whole(const Study *study)
{
	return study->costs[0].parts[PART_TOTAL];
}
