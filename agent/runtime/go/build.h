/* What the file of a Go program tells about its runtime. */
#pragma once

#include "common/arch/go_offsets.h"
#include "common/elf/image.h"

enum { GO_OLDEST_MINOR = 18, GO_NEWEST_MINOR = 26 };

typedef enum {
	GO_SETS_NO_LABELS, /* the linker has dropped the function that would */
	GO_SETS_LABELS,
	GO_UNKNOWN_LABELS,
	GO_UNKNOWN_TABLE,
} GoSupport;

typedef struct {
	GoSupport support;
	GoOffsets offsets;
	bool has_label_map;
	uint64_t code_start; /* of its Go functions */
	uint64_t code_end;
} GoBuild;

/* A new one, or NULL if the file is not Go's. */
GoBuild *go_build_read(const ElfImage *image);
