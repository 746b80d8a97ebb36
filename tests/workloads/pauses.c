/* Measures how long a profiler stops its target: spins 32 calls deep, notes every jump of the
 * clock, and prints the count and the median. At 9,973 Hz most jumps are samples, so the median is
 * the cost of one sample, and it holds on a noisy machine where throughput does not.
 * usage: pauses WAIT_SECONDS MEASURE_SECONDS */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_PAUSES = 1 << 20, SHORTEST_PAUSE_NS = 1000 };
static int64_t pauses[MAX_PAUSES], wait_ns, measure_ns;
static size_t count;

static int64_t now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

__attribute__((noipa)) static void spin(void)
{
	int64_t last = now(), start = last + wait_ns;
	for (int64_t t; (t = now()) < start + measure_ns; last = t)
		if (t > start && t - last > SHORTEST_PAUSE_NS && count < MAX_PAUSES)
			pauses[count++] = t - last;
}

#define LEVEL(name, callee) \
	__attribute__((noipa)) static void name(void) \
	{ \
		volatile char pad[96]; \
		pad[0] = 0; \
		callee(); \
		pad[1] = pad[0]; \
	}
#define FOUR(n, callee) LEVEL(n##4, callee) LEVEL(n##3, n##4) LEVEL(n##2, n##3) LEVEL(n##1, n##2)
/* clang-format off */
FOUR(g, spin) FOUR(f, g1) FOUR(e, f1) FOUR(d, e1) FOUR(c, d1) FOUR(b, c1) FOUR(a, b1)

static int ascending(const void *a, const void *b)
{
	int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
	return (x > y) - (x < y);
}
/* clang-format on */

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	wait_ns = atof(argv[1]) * 1e9;
	measure_ns = atof(argv[2]) * 1e9;
	a1();
	qsort(pauses, count, sizeof *pauses, ascending);
	printf("pauses %zu median_ns %lld\n", count, (long long)pauses[count / 2]);
	return 0;
}
