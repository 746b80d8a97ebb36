/* All runtimes, as one. Each function calls its namesake in those that have it. */
#pragma once

#include "agent/account/budget.h"
#include "agent/runtime/runtime.h"

typedef struct RuntimeSet RuntimeSet;

RuntimeSet *runtime_set_new(const RuntimeHost *host, Sampler *sampler, Budget *budget);
void runtime_set_free(RuntimeSet *set);

/*
 * A ModuleRecognizer, with the set for context. It loads a runtime's program at its first module.
 */
void runtime_set_recognize(void *context, HostModule *module);

/* A RuntimeFinder. Of several runtimes in one process, the first in the table gets the kernel. */
uint32_t runtime_set_attach(void *context, const Process *process, struct runtime_layout *layout);

void runtime_set_cross_stacks(RuntimeSet *set, const SlowStack *slow);

/* Has them name the stack's frames, and then merge their own into it. */
void runtime_set_take_stack(RuntimeSet *set, MixedStack *stack);

/* Whether the process has a runtime that can list tasks. It reads nothing. */
bool runtime_set_has_tasks(const RuntimeSet *set, const Process *process);
size_t runtime_set_list_tasks(RuntimeSet *set, const TaskQuery *query);

/* Whether the process has a runtime that maps and profiles its own heap. It reads nothing. */
bool runtime_set_has_heap(const RuntimeSet *set, const Process *process);
HeapReader *runtime_set_open_heap(RuntimeSet *set, const Process *process);

bool runtime_set_describe_frame(RuntimeSet *set, const FrameKey *key, FrameDescription *out);
bool runtime_set_describe_module(RuntimeSet *set, uint32_t id, TraceModule *out);

void runtime_set_catch_up(RuntimeSet *set);
void runtime_set_sweep(RuntimeSet *set, const ProcessTable *processes, int64_t now_ns);
