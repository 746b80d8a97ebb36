/* Gathers the lines of a stack, which a listing does not say to be the kernel's or the program's.
 */
#pragma once

#include "converter/import/listing/frame.h"

typedef struct ListedStack ListedStack;

ListedStack *listed_stack_new(Profile *profile);
void listed_stack_free(ListedStack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ListedStack, listed_stack_free)

/* `line` is trimmed. Lines come leaf first, unless listed_stack_reverse() follows. */
void listed_stack_add(ListedStack *stack, Text line);
void listed_stack_reverse(ListedStack *stack);

/* For a waker's stack, which may be listed from either end: makes the end that wakes the leaf. */
void listed_stack_turn_to_waking(ListedStack *stack);

/* Takes back the line that was added last, which stays valid until the next. There must be one. */
Text listed_stack_take_last(ListedStack *stack);

/* Says that the frames so far are the kernel's. So is all that a frame of the kernel has called. */
void listed_stack_end_kernel(ListedStack *stack);

bool listed_stack_is_empty(const ListedStack *stack);

/* Whether the scheduler took the CPU from a thread that could have run on. */
bool listed_stack_is_preempted(const ListedStack *stack);

/* Leaves out the tracer's own frames at the leaf. */
void listed_stack_drop_tracing(ListedStack *stack);

/* Gives the stack, below `root` if that is not 0, and begins a new one. */
StackId listed_stack_finish(ListedStack *stack, FrameId root);

/* Begins a new one. */
void listed_stack_discard(ListedStack *stack);
