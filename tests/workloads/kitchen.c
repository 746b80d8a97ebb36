/* Spins in two functions, and calls nothing else meanwhile. */
#include "burn.h"

enum { ROUNDS = 60000000 };

static KEEP void boil(void)
{
	for (volatile int i = 0; i < 2 * ROUNDS; i = i + 1)
		;
}

static KEEP void cook(void)
{
	for (volatile int i = 0; i < ROUNDS; i = i + 1)
		;
	boil();
	NO_TAIL_CALL();
}

int main(void)
{
	cook();
	NO_TAIL_CALL();
	return 0;
}
