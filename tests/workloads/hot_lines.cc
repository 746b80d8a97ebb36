// Spends its time in lines of its own, in inlined ones, in the library's and in a recursion.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <map>
#include <vector>

static inline unsigned mix(unsigned value)
{
	for (int round = 0; round < 8; round++)
		value = (value ^ (value >> 15)) * 2654435761U + round;
	return value;
}

__attribute__((noinline)) static unsigned descend(unsigned value, int depth)
{
	if (depth == 0)
		return mix(value);
	return descend(mix(value), depth - 1) ^ descend(value + 1, depth - 1) >> 1;
}

__attribute__((noinline)) static unsigned work(std::vector<unsigned> &values)
{
	std::map<unsigned, unsigned> counts;

	for (unsigned &value : values)
		value = mix(value + 1);
	std::sort(values.begin(), values.end(), [](unsigned a, unsigned b) { return a > b; });
	for (unsigned value : values)
		counts[value % 512]++;
	return counts.size() + descend(values[0], 12);
}

int main()
{
	std::vector<unsigned> values(4096);
	unsigned sum = 0;

	for (size_t i = 0; i < values.size(); i++)
		values[i] = i;
	while (std::clock() < CLOCKS_PER_SEC / 2)
		sum += work(values);
	std::printf("%u\n", sum);
}
