/* What a processor knows of Go's frames, and can tell from the machine code of its runtime. */
#pragma once

#include "common/arch/rule.h"
#include "common/base/cursor.h"

typedef enum {
	GO_FRAME_PLAIN,
	GO_FRAME_INJECTED,  /* a signal handler has made it look called, from any instruction */
	GO_FRAME_DISPLACED, /* its stack pointer is not where the table says */
	GO_FRAME_AWAY,      /* the same, as it has gone over to its thread's own stack */
} GoFrameKind;

/* The start of a function. It is empty if the program lacks it. */
typedef struct {
	Cursor bytes;
	uint64_t address;
} GoSample;

typedef struct {
	GoSample system_stack;
	GoSample set_labels;
	GoSample save_goroutine;
} GoSamples;

/* Where the runtime keeps a thread's goroutine and its labels. */
typedef struct {
	int64_t goroutine;       /* from the thread pointer */
	uint64_t goroutine_slot; /* if not 0, the address where the loader puts that instead */
	uint64_t cgo_flag; /* if not 0, it is only in its register unless the byte there is set */
	uint32_t goroutine_thread;
	uint32_t goroutine_labels; /* 0 if the program cannot set any */
	uint32_t thread_goroutine;
} GoOffsets;

typedef enum { GO_LOADS = 1, GO_STORES = 2, GO_POINTS = 4 } GoUse;

/* A use of a global variable. */
typedef struct {
	uint64_t address;
	GoUse use;    /* GO_POINTS unless it is a plain move */
	uint8_t size; /* of such a move */
} GoAccess;

typedef struct GoArch {
	uint8_t quantum;            /* the unit of code sizes in Go's table */
	uint8_t goroutine_register; /* NO_REGISTER if the thread pointer always leads to it */
	uint8_t scratch_register; /* of sequences that a preemption starts again, or NO_REGISTER */
	uint8_t callback_size;    /* of runtime.cgocallback's frame, with its return address */
	uint8_t framed_switch_minor;    /* from this release, runtime.systemstack has a frame */
	const char *const *entry_names; /* where a program starts. NULL ends these two */
	const char *const *signal_return_names;

	/* In a function whose table has its stack pointer `depth` bytes below where it began. */
	UnwindRule (*rule)(GoFrameKind kind, int32_t depth);
	/* False if the code is not as expected. */
	bool (*read_offsets)(const GoSamples *samples, GoOffsets *offsets);
	/* Moves past the next use of a variable. False at the end. */
	bool (*next_access)(GoSample *sample, GoAccess *access);
} GoArch;
