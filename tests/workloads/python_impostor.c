/*
 * Has the symbols of a CPython of any VERSION. As a 3.12, its lists run in circles: first that of
 * its threads and then, given an argument, that of its frames, whose code is no code.
 */
#include <pthread.h>
#include <stdint.h>
#include <time.h>

#ifndef VERSION
#define VERSION 0x030c00f0
#endif

/* NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): CPython's names */
const unsigned long Py_Version = VERSION;
volatile uintptr_t _PyRuntime[32] __attribute__((section(".PyRuntime"))) = { 1 };
const uintptr_t PyCode_Type[8] = { [4] = 192 }; /* the size of its objects */

void Py_GetVersion(void)
{
}
/* NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier) */

static volatile uintptr_t interpreter[32], thread[32], c_frame[4], frame[32];

__attribute__((noinline)) static void spin(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
		for (volatile int i = 0; i < 10000; i++)
			;
}

int main(int count, __attribute__((unused)) char **arguments)
{
	_PyRuntime[5] = interpreter[0] = (uintptr_t)interpreter;
	interpreter[9] = thread[1] = (uintptr_t)thread;
	spin();
	if (count == 1)
		return 0;
	thread[2] = (uintptr_t)interpreter;
	thread[7] = (uintptr_t)c_frame;
	c_frame[0] = frame[0] = frame[1] = (uintptr_t)frame;
	thread[17] = pthread_self();
	for (int i = 0; i < 12; i++)
		spin();
	return 0;
}
