/*
 * The table of functions that the runtime of Go 1.18 and later keeps, even in a stripped program.
 */
#pragma once

#include "common/elf/image.h"

typedef struct {
	uint64_t start;
	uint64_t end;
	bool switches_stack;
	uint64_t name_address;
	uint64_t depths_address; /* 0 if there are none */
} GoFunction;

/* From the end of the row before up to `end`, the stack is `depth` bytes deeper than at entry. */
typedef struct {
	uint64_t end;
	int32_t depth;
} GoDepth;

typedef struct GoTable GoTable;

/* NULL if the file has none. The image must be open whenever the table is used. */
GoTable *go_table_new(const ElfImage *image);
void go_table_free(GoTable *table);

/* If no function covers `address`, `start` and `end` are those of the gap around it. */
bool go_table_find(const GoTable *table, uint64_t address, GoFunction *function);

char *go_table_name(const GoTable *table, const GoFunction *function);

/* A new array of GoDepth. It may end before the function does. */
GArray *go_table_depths(const GoTable *table, const GoFunction *function);
