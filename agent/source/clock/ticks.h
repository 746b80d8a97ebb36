/*
 * When a CPU is sampled. The kernel's clocks tick evenly, and would see a loop of the same period
 * at one point only. So each CPU has two, which share the rate in a random proportion that is drawn
 * anew several times a second. Together they always tick at the rate that was asked for, so every
 * sample has the same weight.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { CLOCKS_PER_CPU = 2 };

typedef struct {
	int64_t periods_ns[CLOCKS_PER_CPU];
} Ticks;

/* How long the next draw is to hold. `period_ns` is the mean time between samples. */
int64_t ticks_draw_duration_ns(GRand *random, int64_t period_ns);

/* For clocks that are restarted now, and again after `duration_ns`. */
Ticks ticks_draw(GRand *random, int64_t period_ns, int64_t duration_ns);
