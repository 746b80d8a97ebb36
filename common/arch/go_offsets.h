/* Where Go's runtime keeps a thread's goroutine and its labels, as its own machine code tells. */
#pragma once

#include <stdint.h>

typedef struct {
	int64_t goroutine;       /* from the thread pointer */
	uint64_t goroutine_slot; /* if not 0, the address where the loader puts that instead */
	uint32_t goroutine_thread;
	uint32_t goroutine_labels; /* 0 if the program cannot set any */
	uint32_t thread_goroutine;
} GoOffsets;
