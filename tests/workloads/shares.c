/* A target whose CPU profile is known. Build it with -O2 -g and no frame pointers.
 *   50%  main > through_inlines > outer_inline > inner_inline > burn
 *   30%  main > through_libc > qsort ... > compare > burn
 *   15%  main > deep (300 levels, 1 KiB each) > burn
 *    5%  main > through_signal > raise ... > on_signal > burn
 * usage: shares SECONDS */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))
#define NO_TAIL_CALL() __asm__ volatile("")

/* It changes with each cycle, or a cycle could keep in step with the sampling clock. */
static unsigned rounds_per_percent;

KEEP void burn(unsigned percent)
{
	unsigned long x = 1;
	for (unsigned i = 0; i < percent * rounds_per_percent; i++) {
		x = x * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(x));
	}
}

static INLINE void inner_inline(void)
{
	burn(50);
	NO_TAIL_CALL();
}
static INLINE void outer_inline(void)
{
	inner_inline();
	NO_TAIL_CALL();
}
KEEP void through_inlines(void)
{
	outer_inline();
	NO_TAIL_CALL();
}

KEEP int compare(const void *a, const void *b)
{
	burn(30);
	return *(const int *)a - *(const int *)b;
}

KEEP void through_libc(void)
{
	int pair[2] = { 2, 1 };
	qsort(pair, 2, sizeof *pair, compare);
	NO_TAIL_CALL();
}

KEEP void deep(int levels)
{
	volatile char frame[1024];
	frame[0] = 0;
	if (levels > 1)
		deep(levels - 1);
	else
		burn(15);
	frame[1] = frame[0];
}

KEEP void on_signal(int number)
{
	(void)number;
	burn(5);
	NO_TAIL_CALL();
}
KEEP void through_signal(void)
{
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	signal(SIGUSR1, on_signal);
	for (time_t end = time(NULL) + atoi(argv[1]); time(NULL) < end;) {
		rounds_per_percent = 20000 + (rounds_per_percent * 31 + 7) % 20011;
		through_inlines();
		through_libc();
		deep(300);
		through_signal();
	}
	return 0;
}
