/* Where the probes go that count a function's calls. */
#pragma once

#include "bpf/source/calls/shared.h"
#include "common/elf/image.h"

typedef struct {
	uint64_t offset;
	union call_probe probe; /* with no number or generation yet */
} CountingPlace;

typedef struct {
	char *name;
	uint64_t address;
	/* Of CountingPlace. Each call passes exactly one. Empty if it cannot be probed safely. */
	GArray *places;
	bool is_emulated;
} CountedFunction;

void counted_function_clear(void *pointer);

/* Makes the `places` of each CountedFunction. */
void find_counting_places(const ElfImage *image, GArray *functions, bool may_probe_calls);
