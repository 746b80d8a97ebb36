// What names.cpp and names_other.cpp share.
#pragma once

#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))

extern volatile unsigned long sink;

ALWAYS_INLINE unsigned long rotate(unsigned long value)
{
	return value << 13 | value >> 51;
}

ALWAYS_INLINE unsigned long mix(unsigned long value)
{
	return rotate(value * 0x9e3779b97f4a7c15) ^ value;
}

void other_unit(unsigned long n);
