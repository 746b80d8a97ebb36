/*
 * Where in a function to put probes. The kernel emulates a few instructions, and has to step
 * through all others, which takes eight times as long.
 */
#pragma once

#include "agent/probe/code_map.h"

/* It runs exactly once for each call, before anything else is called. */
typedef struct {
	uint64_t offset; /* in the file */
	bool is_emulated;
	/* The DWARF numbers of the registers that hold the first arguments there. */
	uint8_t arguments[PLACED_ARGUMENTS];
	/* How far below its value at the entry the stack pointer is. A link register is intact. */
	int32_t sp_height;
} EntryPlace;

typedef struct {
	unsigned arguments; /* so many must still be at hand */
	int32_t max_sp_height;
	/* Until 2026, a probe on a call killed a process that has a shadow stack. */
	bool may_be_a_call;
	/* Go goes on after a fault, and starts an interrupted pair of instructions again. */
	bool is_go;
} EntryNeeds;

/* Of the function at `address`. False if none. */
bool find_entry_place_in(CodeMap *map, uint64_t address, EntryNeeds needs, EntryPlace *place);
bool find_entry_place(const ElfImage *image, uint64_t address, unsigned arguments,
                      EntryPlace *place);

/*
 * If the condition holds there, the function goes on to return, with no more calls, or to fill or
 * copy memory as its last act. Two of them may share an offset.
 */
typedef struct {
	uint64_t offset;
	bool is_emulated;
	BranchCondition condition;
	uint8_t result;    /* the register that holds what it will return; NO_REGISTER for 0 */
	int32_t sp_height; /* how far below its value at the entry the stack pointer is */
} ExitPlace;

typedef enum {
	RESULT_IN_REGISTER,
	RESULT_IN_MEMORY, /* as well, as with posix_memalign: it has been stored at each place */
} ResultKind;

/*
 * Appends ExitPlaces, such that each return passes exactly one whose condition holds, after the
 * EntryPlace. They cover the functions in this file that it ends by jumping to. False if some way
 * out is not covered.
 */
bool find_exit_places(const ElfImage *image, uint64_t address, ResultKind kind, GArray *places);
