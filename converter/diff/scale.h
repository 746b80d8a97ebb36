/* Chooses what BEFORE's values are multiplied by. By default only facts about the inputs decide. */
#pragma once

#include "converter/diff/study.h"

typedef enum {
	NORMALIZE_AUTO,
	NORMALIZE_STEADY,
	NORMALIZE_TOTAL,
	NORMALIZE_DURATION,
	NORMALIZE_NONE,
} Normalization;

/* Fills in what the profile says about its recording. */
void scale_gather_facts(const Profile *profile, DifferenceSide *side);

/* Corrects those facts for hosts that ran side by side, or a label that was not always there. */
void scale_gather_host_facts(const Roster *roster, Side side, const Profile *profile,
                             DifferenceSide *facts);

/* What the hosts' costs grow with, in the study's metric. */
Exposure scale_choose_exposure(const Study *study, Normalization normalization);

/* Whether the study's metric is a kind of time, so that more of it is slower. */
bool scale_measures_time(const Study *study);

/* The study must have costs, under any scale. */
Scale scale_choose(const Study *study, Normalization normalization);

/* Whether both sides are known to have done one job each, however long it took. */
bool scale_has_fixed_work(const Study *study);
