/* Names a recording's kernel frames, but only from symbols that are known to be that kernel's. */
#pragma once

#include "converter/import/perf/data/binaries.h"

typedef struct PerfKernel PerfKernel;

/* The arguments must outlive the result. */
PerfKernel *perf_kernel_new(Profile *profile, const PerfHeader *header, const Places *places);
void perf_kernel_free(PerfKernel *kernel);

/* The kernel itself, or one of its modules. */
void perf_kernel_map(PerfKernel *kernel, uint64_t start, const RecordedFile *file);

/* A BPF program or a trampoline. With no name, it is gone. */
void perf_kernel_set_symbol(PerfKernel *kernel, uint64_t start, uint64_t size, const char *name);

/* Whether the recording was made with the kernel that this machine runs. */
bool perf_kernel_is_running(const PerfKernel *kernel);

FrameId perf_kernel_frame(PerfKernel *kernel, uint64_t address);
