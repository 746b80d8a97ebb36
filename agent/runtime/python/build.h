/* Tells whether a file is a CPython interpreter, and how that one lays out its memory. */
#pragma once

#include "agent/runtime/python/collector.h"
#include "bpf/runtime/python/shared.h"
#include "common/elf/image.h"

typedef struct {
	struct python_layout layout; /* with addresses as in the file */
	char unsupported[48];        /* what it is, if its frames cannot be read; else empty */
	PythonCollector collector;
} PythonBuild;

/* NULL for any other file, which costs no read. Release it with g_free(). */
PythonBuild *python_build_read(const ElfImage *image, const char *path);
