/*
 * A wait is written in parts as it goes on, and its waker comes after the last. So each thread's
 * latest wait is held back, and joins the profile whole when the thread is seen anywhere else.
 */
#pragma once

#include "common/trace/segment.h"
#include "converter/import/stk/reading.h"

typedef struct StkHeldWaits StkHeldWaits;

StkHeldWaits *stk_held_waits_new(Profile *profile);

/* Lets all go first. */
void stk_held_waits_free(StkHeldWaits *held);

/* At a gap, or another run: what follows does not continue what came before. */
void stk_held_waits_break(StkHeldWaits *held);

/*
 * For each sample of the clock or of a wait, selected or not. It gives what may be believed of the
 * sample's sleeps.
 */
Sleeps stk_held_waits_see(StkHeldWaits *held, uint32_t tid, Sleeps sleeps, bool is_wait);

/* After that, for a wait that is selected. */
void stk_held_waits_add(StkHeldWaits *held, uint32_t tid, const StkReading *reading);

/* NULL if none of that thread is held. */
const Observation *stk_held_waits_find(const StkHeldWaits *held, uint32_t tid);

/* `time_ns` is 0 if that was after the selected time. */
void stk_held_waits_wake(StkHeldWaits *held, uint32_t tid, StackId waker, int64_t time_ns);
