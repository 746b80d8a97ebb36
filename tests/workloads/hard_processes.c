/* Processes that profilers lose track of. Each case begins after a line on stdin.
 * usage: hard_processes CASE [FILE...]; the files are built from named.c */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "burn.h"

enum { THREADS = 2000 };

static void await_line(void)
{
	puts("ready");
	fflush(stdout);
	if (getchar() == EOF)
		exit(2);
}

static void *enter_library(void *library, long ms)
{
	void (*enter)(long) = dlsym(library, "enter");

	enter(ms);
	return enter;
}

KEEP void *orphan(void *unused)
{
	await_line();
	burn_ms(300);
	return unused;
}

/* They take turns: with all of them runnable at once, the agent would wait a second for a CPU. */
KEEP void *one_of_many(void *turns)
{
	sem_wait(turns);
	burn_ms(1);
	sem_post(turns);
	return NULL;
}

static void many_threads(void)
{
	static pthread_t threads[THREADS];
	sem_t turns;

	sem_init(&turns, 0, 0);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, one_of_many, &turns);
	await_line();
	for (int i = 0; i < 8; i++)
		sem_post(&turns);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void loaded_libraries(char **paths, long ms)
{
	for (char **path = paths; *path; path++)
		dlopen(*path, RTLD_NOW);
	await_line();
	for (char **path = paths; *path; path++)
		enter_library(dlopen(*path, RTLD_NOW | RTLD_NOLOAD), ms);
}

KEEP void *first_turn(void *library)
{
	void *address = enter_library(library, 20);

	dlclose(library);
	return address;
}

KEEP void *second_turn(void *library)
{
	void *address = enter_library(library, 21);

	dlclose(library);
	return address;
}

/* Fails unless the two were at one address. */
static int in_turn(char **paths)
{
	await_line();
	for (int round = 0; round < 25; round++) {
		void *first = first_turn(dlopen(paths[0], RTLD_NOW));

		if (second_turn(dlopen(paths[1], RTLD_NOW)) != first)
			return 1;
	}
	return 0;
}

static int from_memory(const char *path)
{
	int copy = memfd_create("in-memory", MFD_CLOEXEC);

	sendfile(copy, open(path, O_RDONLY), NULL, 1 << 24);
	await_line();
	return fexecve(copy, (char *[]){ "in-memory", "300", NULL }, environ);
}

KEEP void called_back(void)
{
	burn_ms(200);
}

/* Calls the code at byte 2048 of any file, with a function as its argument. */
KEEP void raw_code(const char *path)
{
	char *file = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY), 0);

	await_line();
	((void (*)(void (*)(void)))(file + 2048))(called_back);
	burn_ms(200);
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (strcmp(name, "main_thread_exits") == 0) {
		pthread_create(&thread, NULL, orphan, NULL);
		pthread_exit(NULL);
	}
	if (strcmp(name, "in_turn") == 0)
		return in_turn(argv + 2);
	if (strcmp(name, "from_memory") == 0)
		return from_memory(argv[2]);
	if (strcmp(name, "many_threads") == 0)
		many_threads();
	else if (strcmp(name, "loaded_libraries") == 0)
		loaded_libraries(argv + 3, strtol(argv[2], NULL, 10));
	else if (strcmp(name, "raw_code") == 0)
		raw_code(argv[2]);
	else
		return 2;
	return 0;
}
