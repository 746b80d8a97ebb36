/* Lists the goroutines of one process. */
#pragma once

#include "agent/runtime/go/parked_stack.h"
#include "agent/runtime/go/roster.h"

/* What is kept from one query to the next. Start from all zeros. */
typedef struct {
	GoRoster roster;
	GoSites *sites;
	double crowd_scale; /* how many each stood for that the last query drew from the crowd */
	bool has_advised;
} GoTasks;

void go_tasks_clear(GoTasks *tasks);

/* As a Runtime's list_tasks(). */
size_t go_tasks_list(GoTasks *tasks, GoReader *reader, ModuleTable *modules,
                     const TaskQuery *query);
