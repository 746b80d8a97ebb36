#include "agent/source/heap/books/print.h"

#include <glib.h>

#include "bpf/base/shared.h"

enum { PRINTED_WORDS = 16, NEAR_BITS = 32, FAR_BITS = 44, ADDRESS_BITS = 48 };

static bool is_like_pointer(uint64_t word, uint64_t own_address)
{
	bool is_far = word >> FAR_BITS && !(word >> ADDRESS_BITS);
	bool is_near = word >> NEAR_BITS == own_address >> NEAR_BITS && word > own_address / 64;

	return word % sizeof word == 0 && (is_far || is_near);
}

uint64_t print_of_contents(ProcessMemory *memory, uint64_t address, uint64_t size)
{
	uint64_t words[PRINTED_WORDS] = { 0 }, print = 0;

	if (!process_memory_read(memory, address, words, MIN(size, sizeof words)))
		return 0;
	for (size_t i = 0; i < PRINTED_WORDS; i++)
		print = mix_hash(print + 1, is_like_pointer(words[i], address) ? 0 : words[i]);
	return print | 1;
}
