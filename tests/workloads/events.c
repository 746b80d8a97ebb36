/*
 * Causes page faults and system calls in known numbers.
 * usage: events ROUNDS    each has 60, 30 and 10 faults, and 70 and 30 calls of getppid
 *        events calls|faults COUNT    as fast as it can; prints the nanoseconds for each
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum { DEPTH = 20 };

static volatile long sink;

static inline __attribute__((always_inline)) void touch_pages(size_t count)
{
	size_t page = getpagesize();
	volatile char *memory = mmap(NULL, count * page, PROT_READ | PROT_WRITE,
	                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < count; i++)
		memory[i * page] = 1;
	sink += munmap((void *)memory, count * page);
}

APART static void touch_many(void)
{
	touch_pages(60);
}

APART static void touch_some(void)
{
	touch_pages(30);
}

APART static void touch_few(void)
{
	touch_pages(10);
}

APART static void ask_often(void)
{
	for (int i = 0; i < 70; i++)
		sink += getppid();
}

APART static void ask_seldom(void)
{
	for (int i = 0; i < 30; i++)
		sink += getppid();
}

/* NOLINTNEXTLINE(misc-no-recursion): a deep stack is the point */
APART static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		touch_some();
	sink++;
}

APART static void fault(void)
{
	touch_many();
	descend(DEPTH);
	touch_few();
	sink++;
}

APART static void call(void)
{
	ask_often();
	ask_seldom();
	sink++;
}

/* One event after a flood, which must not be overlooked. */
APART static void ask_at_last(void)
{
	usleep(400000);
	sink += getppid();
}

static double now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
	long count = strtol(argv[argc - 1], NULL, 10);
	double start_ns = now_ns();

	if (argc == 2) {
		for (long i = 0; i < count; i++) {
			fault();
			call();
			/* Or a slow agent would get a copy of each stack, and have to thin them. */
			if (i == 0)
				usleep(300000);
		}
		return 0;
	}
	void (*hundred)(void) = strcmp(argv[1], "calls") == 0 ? call : fault;

	for (long i = 0; i < count; i += 100)
		hundred();
	printf("%.1f\n", (now_ns() - start_ns) / (double)count);
	if (hundred == call)
		ask_at_last();
	return 0;
}
