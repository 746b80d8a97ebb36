/* Finds the runtime's variables by the machine code that uses them, as a program may be stripped.
 */
#pragma once

#include "agent/runtime/go/code.h"
#include "common/arch/go.h"
#include "common/elf/image.h"

typedef struct {
	const GoArch *arch;
	const ElfImage *image;
	const GoCode *code; /* by kind */
} GoSearch;

/* Addresses in the file. */
typedef struct {
	uint64_t buckets; /* runtime.mbuckets; 0 unless these three were found */
	uint64_t rate;    /* runtime.MemProfileRate */
	uint64_t cycle;   /* of the profile: one for each collection */

	/* These may be 0. */
	uint64_t sweepers; /* sweep.active.state */
	uint64_t phase;    /* runtime.gcphase */
	uint64_t sizes; /* two words: the heap's size when the last marking began, and when it ended
	                 */
} GoHeapVariables;

/* Those with the length and the address of the list of all goroutines. It may set neither. */
void go_variables_find_list(const GoSearch *search, uint64_t *length, uint64_t *list);

GoHeapVariables go_variables_find_heap(const GoSearch *search);
