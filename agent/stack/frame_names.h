/* Describes frames and modules for the trace, with the names that only the host has. */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/process/module.h"
#include "agent/runtime/runtime_set.h"
#include "agent/stack/kernel_code.h"
#include "common/trace/writer.h"

typedef struct FrameNames FrameNames;

/* Without `with_symbols`, functions in files keep their extent but not their name. */
FrameNames *frame_names_new(ModuleTable *modules, Sampler *sampler, const KernelCode *kernel_code,
                            RuntimeSet *runtimes, bool with_symbols);
void frame_names_free(FrameNames *names);

FrameKey frame_names_kernel_key(const FrameNames *names, uint64_t address);

/* For an address in no known mapping. */
FrameKey frame_names_unknown_key(const FrameNames *names);
FrameKey frame_names_gap_key(const FrameNames *names);

/* For time that a thread is known to have waited, but not where. */
FrameKey frame_names_unsampled_key(const FrameNames *names);

/* For an amount that was counted, but whose stacks were not taken. */
FrameKey frame_names_stackless_key(const FrameNames *names);

/* Whether that kernel address is in the machinery that takes a stack. */
bool frame_names_is_tracing(FrameNames *names, uint64_t address);

/* Whether that kernel address is known to be outside the function of `leaf`. */
bool frame_names_is_in_other_function(FrameNames *names, uint64_t leaf, uint64_t address);

/* The callbacks of a TraceWriterConfig. */
void frame_names_describe_frame(void *context, const FrameKey *key, FrameDescription *out);
void frame_names_describe_module(void *context, uint32_t id, TraceModule *out);
