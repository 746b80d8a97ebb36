/* Puts a sample's Python frames in their places among its native ones. */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/runtime/python/functions.h"

/* The keys that a merge can add: Python's frames, and each chore once. */
enum { MAX_PYTHON_KEYS = MAX_PYTHON_FRAMES + PYTHON_CHORE_END };

typedef struct {
	const RawSample *raw;
	const Process *process;
	const UserStack *native;
	FrameKey *keys; /* one for each native frame, and room for MAX_PYTHON_KEYS more */
	size_t key_count;
	StackEnd end;
} PythonStack;

/*
 * Changes the keys, and the end if the Python frames ran out first. If the process has Python
 * frames that cannot be shown, it gives a new message that says so. Else NULL.
 */
char *python_stack_merge(PythonStack *stack, PythonFunctions *functions);
