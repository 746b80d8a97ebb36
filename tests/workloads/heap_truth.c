/*
 * usage: heap_truth FILE zeros|links|text|untouched random|forward|backward|all [refill|churn]
 *
 * Threads allocate objects of many sizes by all the forms, fill them, and free some in that order.
 * FILE gets a line "ADDRESS SIZE used|free" for each. It then prints "ready" and waits for the end
 * of its input. With "refill" other objects are first allocated in the gaps, and with "churn" a
 * thread keeps allocating and freeing others.
 */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 3, OBJECTS = 2000, FILLED = 8192, CHURNED = 512, LINE = 40 };

typedef struct {
	void *address;
	size_t size;
	bool is_freed;
} Object;

static Object objects[THREADS + 1][OBJECTS];
static const char *contents, *order, *sequel = "";
static pthread_barrier_t barrier;

static uint32_t draw(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return *seed >> 33;
}

/* From 16 bytes to 4 MB, and mostly small. */
static size_t draw_size(uint64_t *seed)
{
	unsigned kind = draw(seed) % 100;
	unsigned doublings = kind < 50 ? 3 : kind < 85 ? 7 : kind < 98 ? 12 : 18;
	size_t least = (size_t)16 << draw(seed) % doublings;

	return least + draw(seed) % least;
}

static void *allocate(uint64_t *seed, size_t *size)
{
	size_t alignment = (size_t)16 << draw(seed) % 9;
	void *address = NULL;

	switch (draw(seed) % 16) {
	case 0:
	case 1:
		return calloc(1, *size);
	case 2:
		return realloc(malloc(*size / 2), *size);
	case 3:
		return realloc(malloc(*size + *size / 3), *size);
	case 4:
		return posix_memalign(&address, alignment, *size) ? NULL : address;
	case 5:
		*size = (*size + alignment - 1) / alignment * alignment;
		return aligned_alloc(alignment, *size);
	case 6:
		return memalign(alignment, *size);
	default:
		return malloc(*size);
	}
}

/* Lists of objects of about one size, which is what an allocator's own lists look like. */
static void link_up(Object *own, size_t index, uint64_t *seed)
{
	void **words = own[index].address;

	words[0] = NULL;
	words[1] = own[draw(seed) % (index + 1)].address;
	for (size_t i = index; i-- > 0 && !words[0];)
		if (own[i].size / 16 == own[index].size / 16)
			words[0] = own[i].address;
}

static void fill(Object *own, size_t index, uint64_t *seed)
{
	char *bytes = own[index].address;
	size_t size = own[index].size < FILLED ? own[index].size : FILLED;

	if (strcmp(contents, "untouched") != 0)
		memset(bytes, 0, size);
	if (strcmp(contents, "links") == 0)
		link_up(own, index, seed);
	for (size_t i = 0; strcmp(contents, "text") == 0 && i < size; i++)
		bytes[i] = "abcdefgh ijk"[draw(seed) % 12];
}

static void allocate_all(Object *own, uint64_t *seed)
{
	for (size_t i = 0; i < OBJECTS; i++) {
		own[i].size = draw_size(seed);
		own[i].address = allocate(seed, &own[i].size);
		fill(own, i, seed);
	}
}

static void free_some(Object *some, uint64_t *seed)
{
	for (size_t i = 0; i < OBJECTS; i++) {
		size_t index = order[0] == 'f'   ? i
		               : order[0] == 'b' ? OBJECTS - 1 - i
		                                 : i * 1237 % OBJECTS;

		if (order[0] == 'a' || draw(seed) % 2) {
			free(some[index].address);
			some[index].is_freed = true;
		}
	}
}

static void churn(uint64_t *seed)
{
	void *held[CHURNED] = { 0 };

	for (;;) {
		size_t index = draw(seed) % CHURNED, size = draw_size(seed) % FILLED + 16;

		free(held[index]);
		held[index] = allocate(seed, &size);
		memset(held[index], 1, size);
	}
}

/* The first thread frees its own objects, and the others each other's. */
static void *work(void *argument)
{
	size_t thread = (size_t)argument;
	uint64_t seed = thread + 1;

	allocate_all(objects[thread], &seed);
	pthread_barrier_wait(&barrier);
	free_some(objects[thread ? THREADS - thread : 0], &seed);
	pthread_barrier_wait(&barrier);
	if (thread == 1 && strcmp(sequel, "churn") == 0)
		churn(&seed);
	if (thread == 0 && strcmp(sequel, "refill") == 0)
		allocate_all(objects[THREADS], &seed);
	if (thread)
		pause(); /* with its cache, which would be emptied at its end */
	return NULL;
}

/* Without stdio's files, which would allocate. */
static bool publish(const char *path)
{
	static char text[(THREADS + 1) * OBJECTS * LINE];
	size_t length = 0;

	for (size_t thread = 0; thread <= THREADS; thread++)
		for (const Object *at = objects[thread]; at < objects[thread] + OBJECTS && at->size;
		     at++)
			length += snprintf(text + length, LINE, "%lx %zu %s\n",
			                   (uintptr_t)at->address, at->size,
			                   at->is_freed ? "free" : "used");
	return write(creat(path, 0600), text, length) == (ssize_t)length &&
	       write(1, "ready\n", 6) == 6;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char byte;

	if (argc < 4)
		return 2;
	contents = argv[2];
	order = argv[3];
	if (argc > 4)
		sequel = argv[4];
	pthread_barrier_init(&barrier, NULL, THREADS);
	for (size_t i = 1; i < THREADS; i++)
		pthread_create(&thread, NULL, work, (void *)i);
	work(0);
	_exit(!publish(argv[1]) || read(0, &byte, 1) < 0);
}
