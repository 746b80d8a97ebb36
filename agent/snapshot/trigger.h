/*
 * A trigger: a condition of the target that calls for a snapshot. It fires once for each event.
 *
 * A new one is a file in triggers/ and a row in triggers/triggers.c. It must provide `name` and
 * `form`. Each --trigger has a state of its own.
 */
#pragma once

#include "agent/process/process_table.h"
#include "agent/snapshot/alarm.h"

typedef struct Trigger Trigger;

/* One value of --trigger. */
typedef struct {
	const Trigger *trigger;
	double limit;
	char text[64]; /* as it was typed, less the spaces */
} Condition;

/* What a trigger is lent. It outlives the state. */
typedef struct {
	Condition condition;
	const ProcessTable *processes;
	const Alarm *alarm;
} TriggerHost;

struct Trigger {
	const char *name;
	const char *form; /* for the usage message */
	/* Reads what follows the '='. NULL if it takes nothing. */
	bool (*parse)(const char *text, double *limit);

	/* NULL, like all below, if a source of samples fires it. */
	void *(*start)(const TriggerHost *host);
	void (*free)(void *state);
	/* Looks at the target, and gives the time for the next look. May be NULL. */
	int64_t (*look)(void *state, int64_t now_ns);
	/* Gets each block that the agent has written. May be NULL. */
	void (*take_block)(void *state, GBytes *block);
	/* When the blocks so far have all that is known of every thread. May be NULL. */
	void (*follow_flush)(void *state);
};

/* Fires for this process. */
static inline void trigger_fire(const TriggerHost *host, int64_t time_ns, pid_t pid,
                                const char *process_name, const char *what)
{
	alarm_fire(host->alarm, &(Firing){ host->condition.trigger->name, host->condition.text,
	                                   time_ns, pid, process_name, what, false });
}

/* The table, which ends in NULL. */
extern const Trigger *const TRIGGERS[];

#define STALL_TRIGGER "stall"
#define CRASH_TRIGGER "crash"
