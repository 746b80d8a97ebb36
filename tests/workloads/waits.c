/* Threads whose waits are known. It prints a line when all have begun, and runs until it is killed.
 *   asleep   blocked for good
 *   mixed    burns 10 ms, sleeps 30 ms in long_nap and 10 ms in short_nap
 *   busy     never sleeps
 * The main thread makes and joins a thread that sleeps 2 ms in brief_life, again and again. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

KEEP void *asleep(void *unused)
{
	for (;;)
		pause();
	return unused;
}

KEEP void long_nap(void)
{
	usleep(30000);
	NO_TAIL_CALL();
}

KEEP void short_nap(void)
{
	usleep(10000);
	NO_TAIL_CALL();
}

KEEP void *mixed(void *unused)
{
	for (;;) {
		burn_ms(10);
		long_nap();
		short_nap();
	}
	return unused;
}

KEEP void *busy(void *unused)
{
	for (;;)
		burn_ms(1000);
	return unused;
}

KEEP void *brief_life(void *unused)
{
	usleep(2000);
	return unused;
}

static pthread_t start(void *(*run)(void *), const char *name)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, NULL);
	pthread_setname_np(thread, name);
	return thread;
}

int main(void)
{
	start(asleep, "asleep");
	start(mixed, "mixed");
	start(busy, "busy");
	puts("ready");
	fflush(stdout);
	for (;;)
		pthread_join(start(brief_life, "brief"), NULL);
}
