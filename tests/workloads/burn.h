/* What the workloads share. */
#pragma once

#include <time.h>

#define KEEP __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

/* Uses this much of the thread's CPU time, nearly all of it in the function that this is put in. */
static inline __attribute__((always_inline)) void burn_ms(long ms)
{
	struct timespec start, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do {
		for (volatile int i = 0; i < 50000; i = i + 1)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000000000L + now.tv_nsec - start.tv_nsec <
	         ms * 1000000);
}
