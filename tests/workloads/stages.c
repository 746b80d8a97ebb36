/* A fixed amount of work in six stages, of which some compute and some wait for memory.
 * -DSLOWER=10 gives `parse` 10% more to do, and moves every function.
 * usage: stages ROUNDS */
#include <stdlib.h>
#include <string.h>

#include "burn.h"

#ifndef SLOWER
#define SLOWER 0
#endif

enum { TABLE_SIZE = 1 << 16 };

static unsigned table[TABLE_SIZE];

#if SLOWER
KEEP void padding(void)
{
	__asm__ volatile(".skip 4096, 0x90");
}
#endif

static inline __attribute__((always_inline)) void compute(unsigned steps, unsigned long factor)
{
	unsigned long x = 1;

	for (unsigned i = 0; i < steps; i++) {
		x = x * factor + 1;
		__asm__ volatile("" : "+r"(x));
	}
}

KEEP void parse(void)
{
	compute(500 * (100 + SLOWER), 6364136223846793005UL);
}

KEEP void render(void)
{
	compute(70000, 2862933555777941757UL);
}

KEEP void encode(void)
{
	compute(30000, 3202034522624059733UL);
}

KEEP void verify(void)
{
	compute(15000, 3935559000370003845UL);
}

KEEP void look_up(void)
{
	for (unsigned i = 0, at = 1; i < 4000; i++)
		at = table[at % TABLE_SIZE] += at * 2654435761U + i;
}

KEEP void copy(void)
{
	memmove(table, table + TABLE_SIZE / 2, sizeof table / 2);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	for (int rounds = atoi(argv[1]); rounds > 0; rounds--) {
		parse();
		render();
		encode();
		verify();
		look_up();
		copy();
	}
	return 0;
}
