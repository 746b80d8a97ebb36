// Times calls of small functions. Build it with -fcf-protection, so that each begins with endbr64.
// Each line on stdin is a function's name and a number of calls. It prints the nanoseconds of one.
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "burn.h"

static volatile long sum;

KEEP long helper(long number)
{
	return number + 1;
}

KEEP long with_frame(long number)
{
	return helper(number) * number;
}

KEEP long with_branch(long number)
{
	if (number < 0)
		sum = number;
	return number;
}

KEEP long leaf(long number)
{
	return 3 * number;
}

KEEP long leaf_by_pointer(long number)
{
	return 5 * number;
}

int main(void)
{
	char name[32];
	struct timespec start, end;

	for (long count; scanf("%31s %ld", name, &count) == 2; fflush(stdout)) {
		long (*volatile function)(long) = strcmp(name, "with_frame") == 0 ? with_frame
		                                  : strcmp(name, "with_branch") == 0
		                                          ? with_branch
		                                          : leaf_by_pointer;
		int is_direct = strcmp(name, "leaf") == 0;

		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
		for (long i = 0; i < count; i++)
			sum = is_direct ? leaf(i) : function(i);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
		printf("%f\n", ((double)(end.tv_sec - start.tv_sec) * 1e9 +
		                (double)(end.tv_nsec - start.tv_nsec)) /
		                       (double)count);
	}
	return 0;
}
