/* Turns what the kernel has copied of a goroutine's labels into those of a sample. */
#pragma once

#include "bpf/runtime/go/shared.h"
#include "common/base/cursor.h"
#include "common/elf/image.h"

/* The program, for the texts that were in a page which it had never read itself. */
typedef struct {
	const ElfImage *image;
	uint64_t bias;
} GoConstants;

/* Replaces `labels`, which frees its elements, by keys and values in turn, and then NULL. */
void go_labels_read(Cursor texts, const GoConstants *constants, GPtrArray *labels);

/* The same from texts whose kept bytes lie end to end. Gives what comes after those. */
const char *go_labels_make(const struct go_text *texts, size_t count, const char *bytes,
                           GPtrArray *labels);
