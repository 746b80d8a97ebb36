/* What a runtime has found out about each process. A state ends with that run of its program. */
#pragma once

#include "agent/process/process_table.h"

typedef struct ProcessStates ProcessStates;

/* `clear` releases what a state of `size` bytes points to. It may be NULL. */
ProcessStates *process_states_new(size_t size, GDestroyNotify clear);
void process_states_free(ProcessStates *states);

/* It is all zeros at first. */
void *process_states_get(ProcessStates *states, const Process *process);

/* NULL if it has none yet. */
void *process_states_find(const ProcessStates *states, const Process *process);

/* Forgets the processes that the table has forgotten. */
void process_states_sweep(ProcessStates *states, const ProcessTable *processes);
