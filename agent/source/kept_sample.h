/* A thread and a stack, kept so that waits or calls can be added to them later. */
#pragma once

#include "agent/process/module.h"
#include "bpf/base/shared.h"
#include "common/trace/writer.h"

typedef struct {
	uint32_t pid;
	uint32_t tid;
	char process_name[TASK_NAME_SIZE];
	char *thread_name;
	bool is_named_by_runtime;
	char *unit;
	char *container;
	char **labels;
	FrameKey *frames;
	size_t frame_count;
	StackEnd end;
	WaitCause cause;
	ModuleTable *modules; /* it keeps its own open, to be named after their process is gone */
} KeptSample;

/* Start from all zeros. */
void kept_sample_set(KeptSample *kept, ModuleTable *modules, const SampleToWrite *sample);
void kept_sample_clear(KeptSample *kept);

/* Takes the unit and the container that the thread has now. */
void kept_sample_move(KeptSample *kept, const TraceThread *thread);

/* All but its weight, for a source that has more to say. Write it before `kept` changes. */
SampleToWrite kept_sample_recall(const KeptSample *kept, SampleKind kind, int64_t time_ns);

void kept_sample_write(const KeptSample *kept, TraceWriter *writer, SampleKind kind,
                       int64_t time_ns, uint64_t weight);
void kept_sample_write_wait(const KeptSample *kept, TraceWriter *writer, SampleKind kind,
                            int64_t time_ns, uint64_t weight, Sleeps sleeps);
