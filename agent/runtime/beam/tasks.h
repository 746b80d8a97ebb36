/* Lists an emulator's processes: all, or if time is short, a lot from each kind. */
#pragma once

#include "agent/runtime/beam/code.h"

typedef struct BeamTasks BeamTasks;

BeamTasks *beam_tasks_new(const BeamEmulator *emulator);
void beam_tasks_free(BeamTasks *tasks);

/* As a Runtime's list_tasks(). */
size_t beam_tasks_list(BeamTasks *tasks, BeamReader *reader, const TaskQuery *query);
