#include "agent/source/calls/call_cost.h"

#include <unistd.h>

#include "agent/probe/places.h"
#include "agent/process/procfs.h"
#include "agent/source/calls/counting_places.h"
#include "agent/source/calls/probe.h"
#include "common/base/clock.h"

#define TRIAL __attribute__((noinline, no_sanitize("address", "undefined")))

enum { TRIAL_CALLS = 200, MIN_COST_NS = 300 };

typedef void (*Trial)(volatile int *word);

static TRIAL void without_branch(volatile int *word)
{
	*word = 0;
}

static TRIAL void with_branch(volatile int *word)
{
	if (*word)
		*word = 0;
}

typedef struct {
	uint64_t address;
	uint64_t offset;
} OwnCode;

static void find_offset(void *context, const MappedRange *range)
{
	OwnCode *code = context;

	if (code->address >= range->start && code->address < range->end)
		code->offset = code->address - range->start + range->offset;
}

static uint64_t offset_of(Trial trial)
{
	OwnCode code = { (uintptr_t)trial, 0 };

	procfs_read_mappings(getpid(), find_offset, &code);
	return code.offset;
}

static ProbeGroup *probe_trials(const Sampler *sampler)
{
	g_autoptr(ElfImage) image = elf_image_open("/proc/self/exe", NULL);
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(CountingPlace));
	uint64_t address;
	EntryPlace cheap;

	if (!image ||
	    !load_segments_address_of(image->load_segments, image->load_segment_count,
	                              offset_of(with_branch), &address) ||
	    !find_entry_place(image, address, 0, &cheap))
		return NULL;
	CountingPlace both[] = { { .offset = offset_of(without_branch) },
		                 { .offset = cheap.offset } };

	g_array_append_vals(places, both, G_N_ELEMENTS(both));
	return probe_attach(sampler, image->fd, getpid(), places);
}

static int64_t time_calls(volatile Trial trial)
{
	int word = 0;

	trial(&word);
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (int i = 0; i < TRIAL_CALLS; i++)
		trial(&word);
	return MAX((clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) / TRIAL_CALLS, MIN_COST_NS);
}

CallCosts call_costs_measure(const Sampler *sampler, ProbeWork *work)
{
	ProbeGroup *group = probe_trials(sampler);
	CallCosts costs = { time_calls(without_branch), time_calls(with_branch) };

	probe_work_free_group(work, group);
	return costs;
}
