/* Burns in a function that the build names, with -DNAME=name. Also builds as a library.
 * usage: named MILLISECONDS; a further argument makes it wait for a line on stdin first. */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

#ifndef NAME
#define NAME named
#endif
#ifndef FRAME_SIZE
#define FRAME_SIZE 8
#endif

KEEP void NAME(long ms)
{
	volatile char frame[FRAME_SIZE];

	frame[0] = 0;
	burn_ms(ms + frame[0]);
}

void enter(long ms)
{
	NAME(ms);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	if (argc < 2 || (argc > 2 && getchar() == EOF))
		return 2;
	enter(strtol(argv[1], NULL, 10));
	return 0;
}
