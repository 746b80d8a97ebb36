/* Gathers equal tasks, for a runtime that learns only at the end how many each stands for. */
#pragma once

#include "agent/runtime/tasks.h"

typedef struct TaskGroups TaskGroups;

TaskGroups *task_groups_new(void);
void task_groups_free(TaskGroups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TaskGroups, task_groups_free)

void task_groups_add(TaskGroups *groups, const Task *task);

/* Hands over each group as one task, with its weight scaled, and forgets it. Gives their sum. */
double task_groups_hand_over(TaskGroups *groups, double scale, const TaskQuery *query);
