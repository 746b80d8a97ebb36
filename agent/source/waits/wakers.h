/* Who has woken a thread: the task that was running, unless an interrupt had come in between. */
#pragma once

#include "agent/source/interrupts.h"
#include "agent/stack/frame_names.h"

/*
 * Makes the sample of the running task that of the waker. One that is no target keeps only its
 * name. False for an interrupt, which gets a name such as "a timer".
 */
bool wakers_identify(Interrupts *interrupts, const RawSample *raw, SampleToWrite *sample);
