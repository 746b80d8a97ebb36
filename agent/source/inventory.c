/*
 * However an inventory is shortened, the expected bytes of each stack in each stretch of time stay
 * the same: what is joined takes the time of one of its bytes, drawn by lot.
 */
#include "agent/source/inventory.h"

#include <math.h>

#include "common/base/clock.h"

const TraceMetric HEAP_METRICS[] = {
	{ SAMPLE_ALLOCATED, "alloc_objects", "count", ROLE_NONE, WEIGHT_OBJECTS },
	{ SAMPLE_ALLOCATED, "alloc_space", "bytes", ROLE_NONE, WEIGHT_AMOUNT },
	{ SAMPLE_HELD, "inuse_objects", "count", ROLE_LEVEL, WEIGHT_HELD_OBJECTS },
	{ SAMPLE_HELD, "inuse_space", "bytes", ROLE_LEVEL, WEIGHT_HELD },
};

enum {
	MAX_ENTRIES = 8192,
	/* Of the largest segment, so that an inventory with its stacks takes a segment or two. */
	SEGMENT_BYTES_PER_ENTRY = 64,
	ENTRIES_PER_SECOND = 400, /* about 3 KB */
	LONGEST_WAIT_SECONDS = 10,
	SEARCH_STEPS = 12,
};

static uint64_t round_by_lot(double value)
{
	return (uint64_t)fmin(fmax(value, 0) + g_random_double(), 0x1p62);
}

static Holding *holding_at(const GArray *holdings, guint index)
{
	return &g_array_index(holdings, Holding, index);
}

static int compare_holdings(const void *left, const void *right)
{
	const Holding *a = left, *b = right;

	if (a->sample != b->sample)
		return (uintptr_t)a->sample < (uintptr_t)b->sample ? -1 : 1;
	return (a->born_ns > b->born_ns) - (a->born_ns < b->born_ns);
}

/* Where the entry that begins at `first` ends, if it takes in neighbours up to `most_bytes`. */
static guint end_of_entry(const GArray *holdings, guint first, double most_bytes)
{
	const Holding *head = holding_at(holdings, first);
	double bytes = head->bytes;
	guint end = first + 1;

	for (; end < holdings->len; end++) {
		const Holding *next = holding_at(holdings, end);

		bytes += next->bytes;
		if (next->sample != head->sample || !next->born_ns != !head->born_ns ||
		    bytes > most_bytes)
			break;
	}
	return end;
}

static double count_joined(const GArray *holdings, double most_bytes)
{
	guint count = 0;

	for (guint at = 0; at < holdings->len; at = end_of_entry(holdings, at, most_bytes))
		count++;
	return count;
}

static double count_thinned(const GArray *holdings, double least_bytes)
{
	double count = 0;

	for (guint i = 0; i < holdings->len; i++)
		count += fmin(holding_at(holdings, i)->bytes / least_bytes, 1);
	return count;
}

/* About the least size for which `count` gives no more than `limit`, or else all the bytes. */
static double find_size(const GArray *holdings, double (*count)(const GArray *, double),
                        guint limit)
{
	double low = 1, high = 1;

	for (guint i = 0; i < holdings->len; i++)
		high += holding_at(holdings, i)->bytes;
	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = sqrt(low * high);

		if (count(holdings, middle) <= limit)
			high = middle;
		else
			low = middle;
	}
	return high;
}

static void join_neighbours(GArray *holdings, double most_bytes)
{
	guint count = 0;

	for (guint at = 0; at < holdings->len;) {
		guint end = end_of_entry(holdings, at, most_bytes);
		Holding sum = *holding_at(holdings, at);

		while (++at < end) {
			const Holding *next = holding_at(holdings, at);

			sum.bytes += next->bytes;
			sum.objects += next->objects;
			if (g_random_double() * sum.bytes < next->bytes)
				sum.born_ns = next->born_ns;
		}
		*holding_at(holdings, count++) = sum;
	}
	g_array_set_size(holdings, count);
}

/* Samples the holdings below that size once more, at even steps, which keeps their sum. */
static void thin_out(GArray *holdings, double least_bytes)
{
	double owed = g_random_double() * least_bytes;
	guint count = 0;

	for (guint i = 0; i < holdings->len; i++) {
		Holding holding = *holding_at(holdings, i);

		if (holding.bytes < least_bytes) {
			owed += holding.bytes;
			if (owed < least_bytes)
				continue;
			owed -= least_bytes;
			holding.objects *= least_bytes / holding.bytes;
			holding.bytes = least_bytes;
		}
		*holding_at(holdings, count++) = holding;
	}
	g_array_set_size(holdings, count);
}

static void shorten(GArray *holdings, guint limit)
{
	if (holdings->len <= limit)
		return;
	/* With too many stacks, no joining is enough, and the large ones should keep their times.
	 */
	bool has_few_stacks = count_joined(holdings, INFINITY) <= limit * 0.5;

	join_neighbours(holdings,
	                find_size(holdings, has_few_stacks ? count_joined : count_thinned, limit));
	if (holdings->len > limit)
		thin_out(holdings, find_size(holdings, count_thinned, limit));
}

static SampleToWrite heap_sample(const KeptSample *kept, SampleKind kind, int64_t time_ns,
                                 double bytes, double objects)
{
	SampleToWrite sample = kept_sample_recall(kept, kind, time_ns);

	sample.weight = round_by_lot(bytes);
	sample.objects = round_by_lot(objects);
	return sample;
}

/* A sample of no weight cannot be written. */
static void drop_empty(GArray *holdings)
{
	for (guint i = holdings->len; i > 0; i--)
		if (!(holding_at(holdings, i - 1)->bytes >= 1))
			g_array_remove_index_fast(holdings, i - 1);
}

int64_t inventory_write(TraceWriter *writer, uint32_t pid, HeapKind heap, int64_t time_ns,
                        GArray *holdings)
{
	drop_empty(holdings);
	g_array_sort(holdings, compare_holdings);
	shorten(holdings,
	        MIN(trace_writer_max_segment_size(writer) / SEGMENT_BYTES_PER_ENTRY, MAX_ENTRIES));
	TraceInventory inventory = { 0, pid, heap, time_ns, holdings->len };

	trace_writer_begin_inventory(writer, &inventory);
	for (guint i = 0; i < holdings->len; i++) {
		const Holding *holding = holding_at(holdings, i);
		SampleToWrite sample = heap_sample(holding->sample, SAMPLE_HELD, time_ns,
		                                   holding->bytes, holding->objects);

		sample.inventory = &inventory;
		sample.born_ns = holding->born_ns;
		trace_writer_add_sample(writer, &sample);
	}
	return MIN(holdings->len * NS_PER_SECOND / ENTRIES_PER_SECOND,
	           LONGEST_WAIT_SECONDS * NS_PER_SECOND);
}

void allocation_write(TraceWriter *writer, const KeptSample *sample, int64_t time_ns, double bytes,
                      double objects)
{
	SampleToWrite allocation = heap_sample(sample, SAMPLE_ALLOCATED, time_ns, bytes, objects);

	trace_writer_add_sample(writer, &allocation);
}
