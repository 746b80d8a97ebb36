/* For how long a thread, or a pool of them, usually stays away from its idle wait. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { HABIT_LENGTH_CLASSES = 24, HABIT_LEAST_RETURNS = 8 };

/* Start from all zeros. */
typedef struct {
	uint64_t returns;
	uint64_t counts[HABIT_LENGTH_CLASSES]; /* of absences; each class is twice as long */
	double time_ns[HABIT_LENGTH_CLASSES];
} Habit;

void habit_add_absence(Habit *habit, int64_t length_ns);

/* From how long an absence is out of the ordinary. Returns with no absence seen count as short. */
int64_t habit_unusual_ns(const Habit *habit);

/* The time in absences of about that length or more. */
double habit_time_away_ns(const Habit *habit, int64_t least_ns);
