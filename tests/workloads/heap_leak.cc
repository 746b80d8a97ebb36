// Leaks while it allocates and frees much more. usage: heap_leak ROUNDS REQUESTS
// It is driven as heap.c is.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>
#include <vector>

static void *volatile sink;

struct alignas(128) Session {
	char bytes[4096];
};

extern "C" __attribute__((noinline)) void churn(long requests)
{
	std::vector<std::string> replies;

	for (long i = 0; i < requests; i++)
		replies.emplace_back(100, 'x');
	sink = replies.data();
	// An allocation that throws never returns, and must not hide the next.
	try {
		sink = new char[~0UL >> 8];
	} catch (const std::bad_alloc &) {
		sink = nullptr;
	}
}

extern "C" __attribute__((noinline)) void leak(long round)
{
	sink = round % 2 ? static_cast<void *>(new Session()) : new char[sizeof(Session)]();
}

int main(int, char **arguments)
{
	long rounds = atol(arguments[1]), bytes = rounds * static_cast<long>(sizeof(Session));

	puts("ready");
	fflush(stdout);
	getchar();
	for (long round = 0; round < rounds; round++) {
		churn(atol(arguments[2]));
		leak(round);
		usleep(1000);
	}
	printf("leak %ld %ld %ld\n", bytes, rounds, bytes);
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}
