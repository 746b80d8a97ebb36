// The second unit of names.cpp.
#include "names.h"

#ifdef LONG_DEAD_CODE
#define MANY(code) code code code code code code code code
#else
#define MANY(code) code
#endif

// --gc-sections drops this and moves its ranges to 0. If it is long, they reach the real code.
void never_called()
{
	MANY(MANY(MANY(sink = mix(sink); sink = sink + 1; sink = sink * 3;)))
}

static NOINLINE void twin(unsigned long n)
{
	while (n--)
		sink = mix(sink + 11);
}

NOINLINE void other_unit(unsigned long n)
{
	twin(n);
	sink = sink + 1;
}
