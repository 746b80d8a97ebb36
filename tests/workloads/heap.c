/*
 * Allocates in known ways, and says how much each function has allocated and still holds.
 * usage: heap SECONDS busy|sleeps|ticks|requests|thread WORK HABIT...
 *
 * It waits for a line before it begins, and for the end of its input when it is done. A round of
 * its habits comes without a pause, after a sleep, by the clock, or at random as requests do. WORK
 * is how many steps of arithmetic go with each short-lived object. With "thread" it sleeps too, but
 * its main thread has ended.
 */
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define HABIT static __attribute__((noinline, noipa)) void

enum {
	BLOCK = 4000,
	SMALL = 256,
	RING = 400,
	ROUND_NS = 1000000,
	PAGE = 4096,
	MAX_DROPPED = 1 << 16
};

typedef struct {
	const char *name;
	void (*act)(void *habit, bool is_last);
	bool is_in_every_round; /* else once a millisecond */
	long allocated, objects, held, turn;
} Habit;

static void *volatile sink;
static long work;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline __attribute__((always_inline)) void *got(Habit *habit, void *object, long size)
{
	habit->allocated += size;
	habit->objects++;
	habit->held += size;
	return sink = object;
}

static inline __attribute__((always_inline)) void *take(Habit *habit, long size)
{
	return got(habit, memset(sink = malloc(size), 1, size), size);
}

static inline __attribute__((always_inline)) void give(Habit *habit, void *object, long size)
{
	habit->held -= object ? size : 0;
	free(object);
}

static inline __attribute__((always_inline)) void compute(void)
{
	for (long i = 0, x = 1; i < work; i++) {
		x = x * x + 1;
		__asm__ volatile("" : "+r"(x));
	}
}

HABIT churn(void *habit, __attribute__((unused)) bool is_last)
{
	for (int i = 0; i < 200; i++) {
		give(habit, take(habit, 64 + i), 64 + i);
		compute();
	}
}

HABIT leak(void *habit, __attribute__((unused)) bool is_last)
{
	sink = take(habit, BLOCK);
}

/* Each new object has the address and the contents of the one that it replaces. */
HABIT ring(void *context, bool is_last)
{
	static void *slots[RING];
	Habit *habit = context;
	void **slot = &slots[habit->turn++ % RING];

	give(habit, *slot, 4 * BLOCK);
	*slot = is_last ? NULL : take(habit, 4 * BLOCK);
}

/* The same, but their contents differ. */
HABIT cache(void *context, __attribute__((unused)) bool is_last)
{
	static long *slots[4 * RING];
	Habit *habit = context;
	long **slot = &slots[habit->turn++ % (4L * RING)];

	give(habit, *slot, 2 * BLOCK);
	*slot = take(habit, 2 * BLOCK);
	(*slot)[3] = 2 * habit->turn + 1;
}

/* It frees all that it has gathered, too quickly for a window to see. */
HABIT dropped(void *context, bool is_last)
{
	static void *objects[MAX_DROPPED];
	Habit *habit = context;

	if (habit->turn < MAX_DROPPED)
		objects[habit->turn++] = take(habit, 3000);
	while (is_last && habit->turn)
		give(habit, objects[--habit->turn], 3000);
}

/* They outlive a window, and `leak` then gets their addresses. */
HABIT lookalike(void *context, bool is_last)
{
	static void *slots[RING];
	Habit *habit = context;

	for (int i = 0; i < (is_last ? RING : 4); i++) {
		void **slot = &slots[(habit->turn + RING / 2) % RING];

		if (!is_last)
			slots[habit->turn % RING] = take(habit, BLOCK);
		give(habit, *slot, BLOCK);
		*slot = NULL;
		habit->turn++;
	}
}

/* One in twenty is forgotten. */
HABIT sometimes(void *context, __attribute__((unused)) bool is_last)
{
	Habit *habit = context;

	for (int i = 0; i < 20; i++) {
		void *object = take(habit, 2500);

		if (i != 7)
			give(habit, object, 2500);
	}
}

typedef struct Node {
	struct Node *children[2];
	long key;
	char value[SMALL];
} Node;

/* Its nodes change long after they are allocated. */
HABIT tree(void *habit, __attribute__((unused)) bool is_last)
{
	static Node *root;

	for (int i = 0; i < 10; i++) {
		Node *node = got(habit, calloc(1, sizeof *node), sizeof *node), **link = &root;

		node->key = random();
		while (*link)
			link = &(*link)->children[node->key > (*link)->key];
		*link = node;
	}
}

HABIT hoard(void *context, __attribute__((unused)) bool is_last)
{
	Habit *habit = context;

	for (int i = 0; i < 2000 && habit->objects < 10000000; i++)
		sink = take(habit, 24);
}

#define FORM(name, size, call) \
	HABIT name(void *context, __attribute__((unused)) bool is_last) \
	{ \
		Habit *habit = context; \
		void *object = NULL; \
\
		if (habit->turn++ % 40 >= 2) \
			return; \
		call; \
		got(habit, object, size); \
		if (habit->turn % 2) \
			give(habit, object, size); \
	}

FORM(by_malloc, 50000, object = malloc(50000))
FORM(by_calloc, 60000, object = calloc(600, 100))
FORM(by_realloc, 70000, object = realloc(sink = malloc(1), 70000))
FORM(by_aligned_alloc, 81920, object = aligned_alloc(PAGE, 81920))
FORM(by_memalign, 90000, object = memalign(512, 90000))
FORM(by_posix_memalign, 100000, if (posix_memalign(&object, 256, 100000)) abort())
FORM(by_large_malloc, 2000000, object = malloc(2000000))

/* It keeps two pieces of each mapping. */
HABIT by_mmap(void *context, __attribute__((unused)) bool is_last)
{
	Habit *habit = context;

	if (habit->turn++ % 40)
		return;
	char *start =
		mmap(NULL, 64L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	got(habit, start, 64L * PAGE);
	munmap(start, 8L * PAGE);
	munmap(start + 16L * PAGE, 16L * PAGE);
	habit->held -= 24L * PAGE;
}

static sem_t orders;

static __attribute__((noinline)) void *helper(void *context)
{
	while (sem_wait(&orders) == 0) {
		give(context, take(context, 100000), 100000);
		for (int i = 0; i < 100; i++)
			compute();
	}
	return NULL;
}

/* Another thread seldom allocates, but can go only as fast as the rounds do. */
HABIT order_help(void *context, __attribute__((unused)) bool is_last)
{
	Habit *habit = context;
	pthread_t thread;

	if (habit->turn++ == 0) {
		sem_init(&orders, 0, 0);
		pthread_create(&thread, NULL, helper, habit);
	}
	sem_post(&orders);
}

#define ROW(function, ...) \
	{ \
		.name = #function, .act = function, __VA_ARGS__ \
	}
static Habit habits[] = {
	ROW(churn, .is_in_every_round = true),
	{ .name = "helper", .act = order_help, .is_in_every_round = true },
	ROW(leak),
	ROW(ring),
	ROW(cache),
	ROW(dropped),
	ROW(lookalike),
	ROW(sometimes),
	ROW(tree),
	ROW(hoard),
	ROW(by_malloc),
	ROW(by_calloc),
	ROW(by_realloc),
	ROW(by_aligned_alloc),
	ROW(by_memalign),
	ROW(by_posix_memalign),
	ROW(by_large_malloc),
	ROW(by_mmap),
};
enum { HABIT_COUNT = sizeof habits / sizeof *habits };

static void pause_after_round(const char *pace, int64_t *next_ns)
{
	bool is_random = strcmp(pace, "requests") == 0;

	if (strcmp(pace, "sleeps") == 0)
		usleep(ROUND_NS / 1000);
	if (!is_random && strcmp(pace, "ticks") != 0)
		return;
	*next_ns += (int64_t)(ROUND_NS * (is_random ? -log(1 - drand48()) : 1));
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
	                &(struct timespec){ *next_ns / 1000000000, *next_ns % 1000000000 }, NULL);
}

static void *run(void *context)
{
	char **arguments = context;
	Habit *chosen[HABIT_COUNT + 1] = { 0 }, **end = chosen;

	for (int i = 0; i < HABIT_COUNT; i++)
		for (int j = 4; arguments[j]; j++)
			if (strstr(habits[i].name, arguments[j]) == habits[i].name)
				*end++ = &habits[i];
	work = atol(arguments[3]);
	puts("ready");
	fflush(stdout);
	getchar();

	int64_t next_ns = now_ns(), end_ns = next_ns + (int64_t)(atof(arguments[1]) * 1e9);
	bool is_busy = strcmp(arguments[2], "busy") == 0;

	/* By rounds and not by the clock, or they would be more frequent while probes slow it. */
	for (long round = 0, rounds_a_millisecond = is_busy ? 1 + 250000 / (200 * (work + 5)) : 1;;
	     round++) {
		bool is_last = now_ns() >= end_ns;

		for (Habit **habit = chosen; *habit; habit++)
			if ((*habit)->is_in_every_round || is_last ||
			    round % rounds_a_millisecond == 0)
				(*habit)->act(*habit, is_last);
		if (is_last)
			break;
		pause_after_round(arguments[2], &next_ns);
	}
	for (Habit **habit = chosen; *habit; habit++)
		printf("%s %ld %ld %ld ", (*habit)->name, (*habit)->allocated, (*habit)->objects,
		       (*habit)->held);
	puts("");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return NULL;
}

int main(__attribute__((unused)) int count, char **arguments)
{
	pthread_t thread;

	if (strcmp(arguments[2], "thread") != 0)
		return run(arguments) != NULL;
	arguments[2] = "sleeps";
	pthread_create(&thread, NULL, run, arguments);
	pthread_exit(NULL);
}
