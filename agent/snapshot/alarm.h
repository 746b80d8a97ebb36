/* The way for a trigger, or a source of samples, to ask for a snapshot. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Its texts need last only during the call. */
typedef struct {
	const char *kind;      /* the trigger's name, which goes into the file's */
	const char *condition; /* as the user gave it, such as "cpu=80" */
	int64_t time_ns;       /* monotonic */
	pid_t pid;             /* 0 if it is of no process */
	const char *process_name;
	const char *what; /* that the process did, such as "was killed by SIGSEGV" */
	bool is_precious; /* a snapshot that it shares takes its kind, and so outlasts a flapper's
	                   */
} Firing;

typedef struct {
	void (*fire)(void *context, const Firing *firing);
	void *context;
} Alarm;

static inline void alarm_fire(const Alarm *alarm, const Firing *firing)
{
	alarm->fire(alarm->context, firing);
}
