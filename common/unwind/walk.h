/* Walks a copy of a user stack. */
#pragma once

#include <stddef.h>

#include "common/trace/format.h"
#include "common/unwind/rule.h"

typedef struct {
	uint64_t values[REGISTER_COUNT];
	uint32_t known; /* a bit for each register */
} Registers;

typedef struct {
	uint64_t address;
	bool is_exact; /* else a return address, whose call is just before it */
	uint32_t sp;   /* the low half of its stack pointer; the kernel sends it for Python only */
} UserFrame;

typedef struct {
	UserFrame frames[TRACE_MAX_USER_FRAMES]; /* leaf first */
	size_t count;
	StackEnd end;
} UserStack;

typedef struct {
	uint64_t address; /* of the first byte */
	const uint8_t *bytes;
	size_t size;
} MemoryCopy;

typedef struct {
	MemoryCopy own;
	MemoryCopy other; /* of a stack that the thread switched from; may be empty */
} StackCopy;

/* Gives the rule for an address in the process, or false if nothing is mapped there. */
typedef bool (*RuleFinder)(void *context, uint64_t address, UnwindRule *rule);

static inline uint64_t user_frame_lookup_address(UserFrame frame)
{
	return frame.address - !frame.is_exact;
}

/* Adds the callers of the stack's last frame, whose registers these are, and says why it ends. */
void user_stack_walk(UserStack *stack, Registers registers, const StackCopy *copy,
                     RuleFinder find_rule, void *context);
