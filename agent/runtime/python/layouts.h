/* How each known version of CPython lays out its memory. `interpreters` counts from _PyRuntime. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/runtime/python/shared.h"

enum {
	PYTHON_OLDEST_MINOR = 9,
	PYTHON_FIRST_MINOR_WITH_TABLE = 13,
	PYTHON_TABLE_ENTRIES = 256, /* twice what 3.15 has */
};

/* _Py_DebugOffsets, with which _PyRuntime begins, and what follows it. Only its head is fixed. */
typedef union {
	struct {
		char cookie[8];
		uint64_t version;
		uint64_t is_free_threaded;
	};
	uint64_t entries[PYTHON_TABLE_ENTRIES];
} PythonTable;

bool python_table_is_present(const PythonTable *table);

/* Each of these gives false unless the version is known, and its offsets are within our reach. */
bool python_layout_of_old_version(unsigned minor, struct python_layout *layout);
bool python_layout_from_table(const PythonTable *table, struct python_layout *layout);

/* Sets how much of each object is read: up to its last field, since no more need be mapped. */
bool python_layout_measure(struct python_layout *layout);
