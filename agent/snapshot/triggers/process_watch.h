/* The state of a trigger that measures a level in each of the target's processes. */
#pragma once

#include "agent/snapshot/trigger.h"
#include "common/base/units.h"

typedef struct {
	pid_t pid;
	int64_t now_ns;
	int64_t cpu_ns; /* that the process has used in all */
	void *memory;   /* the gauge's own of that process, at first all zeros */
} Reading;

typedef struct {
	size_t memory_size;
	double (*measure)(const Reading *reading);
	ShortText (*describe)(double level); /* what the process did */
	bool is_inherited;                   /* by a fork, which is then no new event */
} Gauge;

void *process_watch_new(const TriggerHost *host, const Gauge *gauge);

/* These two are a Trigger's. */
void process_watch_free(void *state);
int64_t process_watch_look(void *state, int64_t now_ns);
