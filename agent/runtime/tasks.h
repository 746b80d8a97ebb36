/*
 * Tasks are what a runtime schedules by itself: goroutines and Erlang processes. One that is parked
 * is on no thread, so only a read of the process's memory finds it.
 */
#pragma once

#include "agent/process/process_table.h"
#include "common/trace/writer_input.h"

typedef enum {
	TASK_SLEEP,
	TASK_LOCK,
	TASK_IO,
	TASK_RUNNABLE,
	TASK_RUNNING, /* it has a thread, perhaps in a system call, and that thread has its stack */
} TaskState;

/* Valid during the call that it is passed to. */
typedef struct {
	TaskState state;
	bool is_system; /* the runtime's own, which waits whatever the program does */
	/*
	 * How many tasks it stands for: 1, unless only some are read or equal ones come as one. On
	 * average, the weights of those with some stack add up to the tasks that have that stack.
	 */
	double weight;
	bool is_drawn; /* by lot, so a weight that is a whole number is an estimate too */
	const char *const *labels; /* as in a TraceThread, without `state` */
	/* Leaf first; none if it is running. They are described later, as a kept stack's are. */
	const FrameKey *frames;
	size_t frame_count;
	StackEnd end;
} Task;

typedef struct {
	const Process *process;
	/* About the most CPU time to take. If that is too little for all, some are drawn by lot. */
	int64_t limit_ns;
	/* More queries will follow, so tasks that have long stood still may be read rarely. */
	bool is_repeated;
	int64_t elapsed_ns; /* then the time that a weight of 1 stands for */
	/* More CPU time, for work that is done only once. What is taken is subtracted. Or NULL. */
	int64_t *spare_ns;
	FrameKey gap_key; /* marks left-out frames */
	void (*take)(void *context, const Task *task);
	void *context;
} TaskQuery;

/* The value of the label `state`. */
static inline const char *task_state_name(TaskState state)
{
	static const char *const names[] = {
		[TASK_SLEEP] = "sleep",       [TASK_LOCK] = "lock",       [TASK_IO] = "io",
		[TASK_RUNNABLE] = "runnable", [TASK_RUNNING] = "running",
	};

	return names[state];
}
