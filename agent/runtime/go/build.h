/* What the file of a Go program tells about its runtime. */
#pragma once

#include "agent/runtime/go/variables.h"

enum { GO_OLDEST_MINOR = 18, GO_NEWEST_MINOR = 26 };

typedef enum {
	GO_KNOWN,
	GO_UNKNOWN_RUNTIME,
	GO_UNKNOWN_TABLE,
} GoSupport;

typedef struct {
	GoSupport support;
	unsigned minor_version;
	const GoArch *arch;
	GoOffsets offsets;
	uint8_t goroutine_register; /* NO_REGISTER if the thread pointer leads to it */
	uint64_t text;
	GoCode code[GO_CODE_COUNT];
	GoCode away[GO_SWITCH_COUNT]; /* the parts that run on the other stack */
	/* The variables with the length and the address of the list of all goroutines, or 0. */
	uint64_t list_length;
	uint64_t list;
	GoHeapVariables heap;
} GoBuild;

/* A new one, or NULL if the file is not Go's. */
GoBuild *go_build_read(const ElfImage *image);
