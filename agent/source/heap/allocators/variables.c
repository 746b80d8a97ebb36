#include "agent/source/heap/allocators/variables.h"

#include <string.h>

#include "agent/source/heap/allocators/names.h"
#include "common/base/clock.h"

enum { MAX_SEARCHED_SIZE = 16 << 20, WORDS_PER_READ = 8192, REST_PER_SEARCH = 200 };

#define CREDIT_NS (10 * NS_PER_SECOND)

VariableRange variables_range(const FoundAllocator *found, const char *symbol)
{
	const ElfImage *image = found->module->image;
	const char *name = heap_names_ending_with(found->module, symbol);
	VariableRange range = { UINT64_MAX, 0 };

	if (name) {
		const HeapName *variable = heap_names_find(found->module, name);

		return (VariableRange){ found->bias + variable->address,
			                found->bias + variable->address + variable->size };
	}
	for (size_t i = 0; i < image->section_count; i++) {
		const ElfSection *section = &image->sections[i];

		if (!g_strcmp0(section->name, ".data") || !g_strcmp0(section->name, ".bss")) {
			range.start = MIN(range.start, found->bias + section->address);
			range.end = MAX(range.end, found->bias + section->address + section->size);
		}
	}
	return range.start < range.end ? range : (VariableRange){ 0 };
}

bool variables_search(VariableRange range, ProcessMemory *memory, VariableVisitor visit,
                      void *context)
{
	g_autofree uint64_t *words = g_new(uint64_t, WORDS_PER_READ + VISIBLE_WORDS);
	uint64_t start = range.start & -(uint64_t)WORD;
	size_t total = range.end > start ? MIN(range.end - start, MAX_SEARCHED_SIZE) / WORD : 0;

	for (size_t first = 0; first < total; first += WORDS_PER_READ) {
		size_t count = MIN(total - first, WORDS_PER_READ + VISIBLE_WORDS);

		memset(words + count, 0, (WORDS_PER_READ + VISIBLE_WORDS - count) * WORD);
		process_memory_read(memory, start + first * WORD, words, count * WORD);
		for (size_t i = 0; i < MIN(count, WORDS_PER_READ); i++)
			if (words[i] && visit(context, start + (first + i) * WORD, &words[i]))
				return true;
	}
	return false;
}

/* The cost is in CPU time, so that a busy host does not use up the credit. */
bool patience_begin(Patience *patience)
{
	int64_t now_ns = monotonic_ns();

	patience->paid_ns = MAX(patience->paid_ns, now_ns);
	if (patience->paid_ns > now_ns + CREDIT_NS)
		return false;
	patience->began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return true;
}

void patience_end(Patience *patience)
{
	patience->paid_ns +=
		(clock_ns(CLOCK_THREAD_CPUTIME_ID) - patience->began_ns) * REST_PER_SEARCH;
}
