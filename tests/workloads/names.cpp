// Functions that are easy to name wrongly. Link with names_other.cpp. Runs two threads for the
// number of seconds given (default 1).
#include "names.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <pthread.h>

volatile unsigned long sink;

// names_other.cpp has a function of this name too.
static NOINLINE void twin(unsigned long n)
{
	while (n--)
		sink = mix(sink + 1);
}

NOINLINE void overloaded(int n)
{
	while (n--)
		sink = mix(sink + 2);
}

NOINLINE void overloaded(double n)
{
	for (; n > 0; n--)
		sink = mix(sink + 3);
}

template <int Step> NOINLINE void stepped(unsigned long n)
{
	while (n--)
		sink = mix(sink + Step);
}

template <typename Callable> NOINLINE void repeat(Callable callable, unsigned long n)
{
	while (n--)
		callable();
}

namespace
{
struct Functor {
	ALWAYS_INLINE void operator()() const
	{
		sink = sink * 17;
	}
};

ALWAYS_INLINE void hidden(int n)
{
	sink = sink * 19 + n;
}

ALWAYS_INLINE void hidden(const char *text)
{
	sink = sink * 23 + *text;
}
} // namespace

// Inlined below, and also called through a pointer.
static ALWAYS_INLINE void both_ways(unsigned long n)
{
	sink = sink * 29 + n;
}
static void (*volatile pointer)(unsigned long) = both_ways;

__attribute__((cold)) NOINLINE void complain()
{
	sink = 0;
}

// gcc moves the unlikely branch to with_cold_part.cold.
NOINLINE void with_cold_part(unsigned long n)
{
	while (n--) {
		if (sink == 12345) {
			complain();
			sink = mix(n);
			complain();
		}
		sink = sink + 31;
	}
}

NOINLINE void sort_some()
{
	unsigned long values[64];

	for (auto &value : values)
		value = sink = mix(sink + 1);
	std::sort(values, values + 64, [](unsigned long a, unsigned long b) { return a > b; });
	sink = values[7];
}

NOINLINE void one_round(unsigned long n)
{
	twin(n);
	other_unit(n);
	overloaded(int(n));
	overloaded(double(n));
	stepped<5>(n);
	stepped<7>(n);
	repeat([] { sink = sink * 37; }, n);
	repeat([] { sink = sink * 41; }, n);
	repeat(Functor(), n);
	hidden(int(n));
	hidden("text");
	both_ways(n);
	pointer(n);
	with_cold_part(n);
	sort_some();
	std::function<void()> erased = [n] { sink = sink * 43 + n; };
	repeat(erased, n);
}

static void *work(void *seconds)
{
	for (time_t end = time(nullptr) + *static_cast<long *>(seconds); time(nullptr) <= end;)
		one_round(1000 + sink % 2);
	return nullptr;
}

int main(int argc, char **argv)
{
	long seconds = argc > 1 ? atol(argv[1]) : 1;
	pthread_t thread;

	pthread_create(&thread, nullptr, work, &seconds);
	work(&seconds);
	return pthread_join(thread, nullptr);
}
