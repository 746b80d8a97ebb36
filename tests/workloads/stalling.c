/* An event loop that is stalled three times, among threads that only look as if they were.
 * It prints "KIND START END" for each stall, in Unix time, and ends.
 *   cpu      rehash, on the CPU
 *   lock     serve, for the mutex that the thread "holder" has in flush_under_lock
 *   chatter  many short waits in ask_backend
 * The holder always works for as long, and "idle" never wakes. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

#define STALL_SECONDS 0.3

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static sem_t may_flush, has_lock;

static double unix_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

KEEP void serve(void)
{
	pthread_mutex_lock(&table);
	for (double end = unix_time() + 0.0005; unix_time() < end;)
		;
	pthread_mutex_unlock(&table);
	NO_TAIL_CALL();
}

KEEP void rehash(void)
{
	for (double end = unix_time() + STALL_SECONDS; unix_time() < end;)
		;
}

KEEP void ask_backend(void)
{
	for (double end = unix_time() + STALL_SECONDS; unix_time() < end;)
		nanosleep(&(struct timespec){ .tv_nsec = 500000 }, NULL);
}

/* It ends in a tail call, so it has no frame when it wakes the loop. */
KEEP void flush_under_lock(void)
{
	pthread_mutex_lock(&table);
	sem_post(&has_lock);
	usleep((useconds_t)(STALL_SECONDS * 1e6));
	pthread_mutex_unlock(&table);
}

KEEP void *holder(void *unused)
{
	while (sem_wait(&may_flush) == 0)
		flush_under_lock();
	return unused;
}

KEEP void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

KEEP void contend(void)
{
	sem_post(&may_flush);
	sem_wait(&has_lock);
	serve();
	NO_TAIL_CALL();
}

static void start(void *(*run)(void *), const char *name)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, NULL);
	pthread_setname_np(thread, name);
}

int main(void)
{
	static const struct {
		const char *kind;
		void (*run)(void);
	} stalls[] = { { "cpu", rehash }, { "lock", contend }, { "chatter", ask_backend }, { 0 } };

	sem_init(&may_flush, 0, 0);
	sem_init(&has_lock, 0, 0);
	start(holder, "holder");
	start(idle, "idle");
	for (size_t i = 0; i < sizeof stalls / sizeof *stalls; i++) {
		for (int turn = 0; turn < 100; turn++) {
			serve();
			usleep(5000);
		}
		double start_time = unix_time();

		if (stalls[i].run) {
			stalls[i].run();
			printf("%s %.6f %.6f\n", stalls[i].kind, start_time, unix_time());
		}
	}
	return 0;
}
