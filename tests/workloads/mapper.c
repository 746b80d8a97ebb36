/* Maps and unmaps code 90,000 times a second, from two files in turn, at so many places. Then it
 * loads a library that was built from named.c, and burns in it. SIGUSR1 ends the mapping early.
 * usage: mapper PLACES MAPPING_MS FILE LIBRARY BURNING_MS */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "burn.h"

enum { PAGE = 4096, PER_MS = 90 };

static volatile sig_atomic_t stop_signal;

static void note_signal(int number)
{
	stop_signal = number;
}

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000L + now.tv_nsec / 1000;
}

KEEP void map_and_unmap(long places, long ms, const int files[2])
{
	char *area = mmap(NULL, places * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long start_us = now_us();

	for (long n = 0; !stop_signal && now_us() < start_us + ms * 1000; n++) {
		char *place = area + n % places * PAGE;

		if (mmap(place, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
		         files[n / places % 2], 0) != place)
			abort();
		munmap(place, PAGE);
		while (now_us() < start_us + n * 1000 / PER_MS)
			;
	}
}

int main(int argc, char **argv)
{
	if (argc != 6)
		return 2;
	int files[] = { open(argv[0], O_RDONLY), open(argv[3], O_RDONLY) };

	signal(SIGUSR1, note_signal);
	map_and_unmap(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10), files);
	((void (*)(long))dlsym(dlopen(argv[4], RTLD_NOW), "enter"))(strtol(argv[5], NULL, 10));
	return 0;
}
