/*
 * Has V8's version, which is -DVERSION, and nothing else of it. Link it with -rdynamic.
 * usage: node MILLISECONDS
 */
#include <stdlib.h>
#include <time.h>

#ifndef VERSION
#define VERSION 99
#endif

int major_version __asm__("_ZN2v88internal7Version6major_E") = VERSION;
int minor_version __asm__("_ZN2v88internal7Version6minor_E") = 4;

int main(int argc, char **argv)
{
	long milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
		continue;
	return 0;
}
