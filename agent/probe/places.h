/*
 * Where in a function to put probes. The kernel emulates a few instructions, and has to step
 * through all others, which takes eight times as long.
 */
#pragma once

#include "common/arch/branch_condition.h"
#include "common/elf/image.h"

enum { PLACED_ARGUMENTS = 3 };

/* It runs exactly once for each call, before anything else is called. */
typedef struct {
	uint64_t offset; /* in the file */
	bool is_emulated;
	/* The DWARF numbers of the registers that hold the first arguments there. */
	uint8_t arguments[PLACED_ARGUMENTS];
} EntryPlace;

/* Of the function at `address`, whose first `arguments` must still be at hand. False if none. */
bool find_entry_place(const ElfImage *image, uint64_t address, unsigned arguments,
                      EntryPlace *place);

/* If the condition holds there, the function goes on to return, with no more calls or branches. */
typedef struct {
	uint64_t offset;
	bool is_emulated;
	BranchCondition condition;
	uint8_t result;    /* the register that holds what it will return; NO_REGISTER for 0 */
	int32_t sp_height; /* how far below its value at the entry the stack pointer is */
} ExitPlace;

/*
 * Appends ExitPlaces, such that each return passes exactly one whose condition holds. They cover
 * the functions in this file that it ends by jumping to. False if some way out is not covered.
 */
bool find_exit_places(const ElfImage *image, uint64_t address, GArray *places);
