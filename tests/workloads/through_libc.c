/* Burns inside the C library and in its callbacks, in two threads and in a signal handler.
 * usage: through_libc ROUNDS */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "burn.h"

enum { WORDS = 500, WORD_SIZE = 32 };

KEEP int compare(const void *a, const void *b)
{
	double difference = strtod(a, NULL) - strtod(b, NULL);

	return (difference > 0) - (difference < 0);
}

KEEP void on_signal(int number)
{
	burn_ms(number == SIGUSR1);
}

KEEP void *work(void *rounds)
{
	for (long round = strtol(rounds, NULL, 10); round > 0; round--) {
		char(*words)[WORD_SIZE] = calloc(WORDS, WORD_SIZE);

		for (int i = 0; i < WORDS; i++)
			snprintf(words[i], WORD_SIZE, "%f", i * 7919 % WORDS / 3.0);
		qsort(words, WORDS, WORD_SIZE, compare);
		free(words);
		raise(SIGUSR1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2)
		return 2;
	signal(SIGUSR1, on_signal);
	pthread_create(&thread, NULL, work, argv[1]);
	work(argv[1]);
	return pthread_join(thread, NULL);
}
