/* What the file of a Go program tells about its runtime. */
#pragma once

#include "common/arch/go.h"
#include "common/elf/image.h"

enum { GO_OLDEST_MINOR = 18, GO_NEWEST_MINOR = 26 };

typedef enum {
	GO_KNOWN,
	GO_UNKNOWN_RUNTIME,
	GO_UNKNOWN_TABLE,
} GoSupport;

/* Functions of the runtime. */
typedef enum {
	GO_SYSTEM_STACK,
	GO_CALL_C,
	GO_MORE_STACK,
	GO_SWITCH_COUNT, /* those go over to the thread's own stack */
	GO_SWITCH_MARK = GO_SWITCH_COUNT,
	GO_TO_SCHEDULER,
	GO_TO_GOROUTINE,
	GO_SCHEDULE,
	GO_YIELD,
	GO_PARK_PREEMPTED,
	GO_EXIT,
	GO_OPTIONAL, /* the linker drops what a program does not use */
	GO_SET_LABELS = GO_OPTIONAL,
	GO_CALLBACK,
	GO_SAVE_GOROUTINE,
	GO_GET_LIST,
	GO_VISIT_LIST,
	GO_CODE_COUNT,
} GoCodeKind;

typedef struct {
	uint64_t start;
	uint64_t size; /* 0 if the program lacks it */
} GoCode;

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
} GoBuild;

/* A new one, or NULL if the file is not Go's. */
GoBuild *go_build_read(const ElfImage *image);
