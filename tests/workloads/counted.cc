// Makes known numbers of calls, in threads and through exceptions. Also builds as C.
// usage: counted ROUNDS. Each line on stdin is a run: in each of 4 threads, ROUNDS calls of outer,
// each of which calls inner twice and sibling once, which calls inner too. It prints "done".
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

#ifdef __cplusplus
#define COUNTED extern "C" KEEP
#else
#define COUNTED KEEP
#endif

enum { THREADS = 4 };
static volatile long sum;

static inline __attribute__((always_inline)) void first_thing(void)
{
	sum = 1;
}

COUNTED void counted_inner(int throws)
{
	first_thing();
#ifdef __cplusplus
	if (throws)
		throw 1;
#else
	sum = throws;
#endif
}

COUNTED void counted_sibling(void)
{
	counted_inner(0);
	NO_TAIL_CALL();
}

COUNTED void counted_outer(void)
{
	counted_inner(0);
	counted_sibling();
	counted_inner(1);
	NO_TAIL_CALL();
}

COUNTED void *work(void *rounds)
{
	for (long round = strtol((const char *)rounds, NULL, 10); round > 0; round--) {
#ifdef __cplusplus
		try {
			counted_outer();
			abort();
		} catch (int) {
		}
#else
		counted_outer();
#endif
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	while (argc == 2 && getchar() != EOF) {
		for (int i = 0; i < THREADS; i++)
			pthread_create(&threads[i], NULL, work, argv[1]);
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
		puts("done");
		fflush(stdout);
	}
	return 0;
}
