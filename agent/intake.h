/* Takes the kernel's records: finds each one's process, builds its stack within the budget, and
 * hands it to its sources. */
#pragma once

#include "agent/sleep_counts.h"
#include "agent/source/source_set.h"
#include "agent/target_code.h"

typedef struct {
	Target *target;
	Sampler *sampler;
	const TargetCode *code;
	SourceSet *sources;
	Budget *budget;
	bool has_new_code; /* a target has, since the owner last cleared this */
	SleepCounts sleeps;
} Intake;

void intake_take(Intake *intake, const RawSample *raw);

/* Takes all records and process events up to now. */
void intake_drain(Intake *intake);

/* Brings the budget up to date, and tells those who keep to it. */
void intake_settle_budget(Intake *intake);
