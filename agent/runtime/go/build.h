/* What the file of a Go program tells about its runtime. */
#pragma once

#include "common/arch/go_offsets.h"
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
	GO_SWITCH_MARK,
	GO_CALL_C,
	GO_MORE_STACK,
	GO_SCHEDULE,
	GO_EXIT,
	GO_SET_LABELS, /* the linker drops it from a program that sets none */
	GO_CODE_COUNT,
} GoCodeKind;

typedef struct {
	uint64_t start;
	uint64_t size; /* 0 if the program lacks it */
} GoCode;

typedef struct {
	GoSupport support;
	unsigned minor_version;
	GoOffsets offsets;
	GoCode code[GO_CODE_COUNT];
	GoCode all_code;
} GoBuild;

/* A new one, or NULL if the file is not Go's. */
GoBuild *go_build_read(const ElfImage *image);
