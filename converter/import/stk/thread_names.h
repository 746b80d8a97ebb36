/*
 * The names that runtimes gave to threads. The agent cannot ask a runtime at every sample: not
 * while a thread starts or ends, nor for a wait that has no stack. Such samples take their name
 * from here, so that one thread stays one thread.
 */
#pragma once

#include "converter/profile/profile.h"

typedef struct StkThreadNames StkThreadNames;

StkThreadNames *stk_thread_names_new(void);
void stk_thread_names_free(StkThreadNames *names);

void stk_thread_names_note(StkThreadNames *names, Thread thread);

/* Gives the thread the name that was last noted for it, if any. True if that changes it. */
bool stk_thread_names_apply(const StkThreadNames *names, Thread *thread);
