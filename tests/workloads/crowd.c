/* Threads whose states and stacks are known. It prints a line when all are in place.
 *   COUNT  sleeper-N  doze > pause                 2  locker   take_lock > pthread_mutex_lock
 *       1  spinner    spin, with `spin`            1  (escapes) read_pipe > read
 * The main thread holds the lock in hold_lock; or, with `orphans`, it has ended.
 * usage: crowd COUNT [spin|orphans] */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int ends[2];
static volatile int is_spinning;

KEEP void *doze(void *nothing)
{
	pause(); /* the line of the sleepers */
	NO_TAIL_CALL();
	return nothing;
}

KEEP void *take_lock(void *nothing)
{
	pthread_mutex_lock(&lock);
	NO_TAIL_CALL();
	return nothing;
}

KEEP void *read_pipe(void *nothing)
{
	char byte;

	return read(ends[0], &byte, 1) > 0 ? nothing : NULL;
}

KEEP void *spin(void *nothing)
{
	for (;;)
		is_spinning = 1;
	return nothing;
}

KEEP void hold_lock(void)
{
	pause();
	NO_TAIL_CALL();
}

static void start(void *(*work)(void *), const char *name)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	if (pthread_create(&thread, &small, work, NULL))
		exit(1);
	pthread_setname_np(thread, name);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	char name[32];

	if (argc < 2 || pipe(ends))
		return 2;
	pthread_mutex_lock(&lock);
	for (int i = 0; i < atoi(argv[1]); i++) {
		snprintf(name, sizeof name, "sleeper-%d", i);
		start(doze, name);
	}
	start(take_lock, "locker");
	start(take_lock, "locker");
	start(read_pipe, "\033[2J读者");
	if (!strcmp(mode, "spin"))
		start(spin, "spinner");
	while (!strcmp(mode, "spin") && !is_spinning)
		usleep(100);
	puts("ready");
	fflush(stdout);
	if (!strcmp(mode, "orphans"))
		pthread_exit(NULL);
	hold_lock();
	return 0;
}
