/* Who has woken a thread: the task that was running, unless an interrupt had come in between. */
#pragma once

#include "agent/stack/frame_names.h"

typedef struct Wakers Wakers;

Wakers *wakers_new(Sampler *sampler);
void wakers_free(Wakers *wakers);

/*
 * Makes the sample of the running task that of the waker. One that is no target keeps only its
 * name. False for an interrupt, which gets a name such as "a timer".
 */
bool wakers_identify(Wakers *wakers, const RawSample *raw, SampleToWrite *sample);
