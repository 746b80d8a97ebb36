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
	LONGEST_WAIT_SECONDS = 8, /* so that each push to Pyroscope has one */
	SEARCH_STEPS = 12,
	USUAL_RUNTIME_PERIOD = 512 << 10,
};

typedef struct {
	const KeptSample *sample;
	int64_t born_ns;
	double bytes;
	double objects;
	double draws; /* how many samples are behind it, which tells readers its error */
} Entry;

static uint64_t round_by_lot(double value)
{
	return (uint64_t)fmin(fmax(value, 0) + g_random_double(), 0x1p62);
}

static Entry *entry_at(const GArray *entries, guint index)
{
	return &g_array_index(entries, Entry, index);
}

static int compare_entries(const void *left, const void *right)
{
	const Entry *a = left, *b = right;

	if (a->sample != b->sample)
		return (uintptr_t)a->sample < (uintptr_t)b->sample ? -1 : 1;
	return (a->born_ns > b->born_ns) - (a->born_ns < b->born_ns);
}

/* Where the entry that begins at `first` ends, if it takes in neighbours up to `most_bytes`. */
static guint end_of_entry(const GArray *entries, guint first, double most_bytes)
{
	const Entry *head = entry_at(entries, first);
	double bytes = head->bytes;
	guint end = first + 1;

	for (; end < entries->len; end++) {
		const Entry *next = entry_at(entries, end);

		bytes += next->bytes;
		if (next->sample != head->sample || !next->born_ns != !head->born_ns ||
		    bytes > most_bytes)
			break;
	}
	return end;
}

static double count_joined(const GArray *entries, double most_bytes)
{
	guint count = 0;

	for (guint at = 0; at < entries->len; at = end_of_entry(entries, at, most_bytes))
		count++;
	return count;
}

static double count_thinned(const GArray *entries, double least_bytes)
{
	double count = 0;

	for (guint i = 0; i < entries->len; i++)
		count += fmin(entry_at(entries, i)->bytes / least_bytes, 1);
	return count;
}

/* About the least size for which `count` gives no more than `limit`, or else all the bytes. */
static double find_size(const GArray *entries, double (*count)(const GArray *, double), guint limit)
{
	double low = 1, high = 1;

	for (guint i = 0; i < entries->len; i++)
		high += entry_at(entries, i)->bytes;
	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = sqrt(low * high);

		if (count(entries, middle) <= limit)
			high = middle;
		else
			low = middle;
	}
	return high;
}

static void join_neighbours(GArray *entries, double most_bytes)
{
	guint count = 0;

	for (guint at = 0; at < entries->len;) {
		guint end = end_of_entry(entries, at, most_bytes);
		Entry sum = *entry_at(entries, at);

		while (++at < end) {
			const Entry *next = entry_at(entries, at);

			sum.bytes += next->bytes;
			sum.objects += next->objects;
			sum.draws += next->draws;
			if (g_random_double() * sum.bytes < next->bytes)
				sum.born_ns = next->born_ns;
		}
		*entry_at(entries, count++) = sum;
	}
	g_array_set_size(entries, count);
}

/* Samples the entries below that size once more, at even steps, which keeps their sum. */
static void thin_out(GArray *entries, double least_bytes)
{
	double owed = g_random_double() * least_bytes;
	guint count = 0;

	for (guint i = 0; i < entries->len; i++) {
		Entry entry = *entry_at(entries, i);

		if (entry.bytes < least_bytes) {
			owed += entry.bytes;
			if (owed < least_bytes)
				continue;
			owed -= least_bytes;
			entry.objects *= least_bytes / entry.bytes;
			entry.bytes = least_bytes;
			entry.draws = 1;
		}
		*entry_at(entries, count++) = entry;
	}
	g_array_set_size(entries, count);
}

static void shorten(GArray *entries, guint limit)
{
	if (entries->len <= limit)
		return;
	/* With too many stacks, no joining is enough, and the large ones should keep their times.
	 */
	bool has_few_stacks = count_joined(entries, INFINITY) <= limit * 0.5;

	join_neighbours(entries,
	                find_size(entries, has_few_stacks ? count_joined : count_thinned, limit));
	if (entries->len > limit)
		thin_out(entries, find_size(entries, count_thinned, limit));
}

/* What has no thread is a runtime's sum of its own samples. */
static Entry entry_of(const Holding *holding)
{
	double size = holding->bytes / fmax(holding->objects, 1);
	double draws =
		holding->sample->tid ? 1 : holding->objects * -expm1(-size / USUAL_RUNTIME_PERIOD);

	return (Entry){ holding->sample, holding->born_ns, holding->bytes, holding->objects,
		        draws };
}

/* `inventory` is NULL for an allocation. */
static void write_entry(TraceWriter *writer, const Entry *entry, const TraceInventory *inventory,
                        int64_t time_ns)
{
	SampleToWrite sample = kept_sample_recall(
		entry->sample, inventory ? SAMPLE_HELD : SAMPLE_ALLOCATED, time_ns);

	sample.weight = round_by_lot(entry->bytes);
	sample.objects = round_by_lot(entry->objects);
	sample.joined = (uint32_t)fmin(fmax(round(entry->draws) - 1, 0), INT32_MAX);
	sample.inventory = inventory;
	sample.born_ns = entry->born_ns;
	trace_writer_add_sample(writer, &sample);
}

/* A sample of no weight cannot be written. */
static GArray *list_entries(const GArray *holdings)
{
	GArray *entries = g_array_sized_new(FALSE, FALSE, sizeof(Entry), holdings->len);

	for (guint i = 0; i < holdings->len; i++) {
		Entry entry = entry_of(&g_array_index(holdings, Holding, i));

		if (entry.bytes >= 1)
			g_array_append_val(entries, entry);
	}
	g_array_sort(entries, compare_entries);
	return entries;
}

int64_t inventory_write(TraceWriter *writer, uint32_t pid, HeapKind heap, int64_t time_ns,
                        const GArray *holdings)
{
	g_autoptr(GArray) entries = list_entries(holdings);

	shorten(entries,
	        MIN(trace_writer_max_segment_size(writer) / SEGMENT_BYTES_PER_ENTRY, MAX_ENTRIES));
	TraceInventory inventory = { 0, pid, heap, time_ns, entries->len };

	trace_writer_begin_inventory(writer, &inventory);
	for (guint i = 0; i < entries->len; i++)
		write_entry(writer, entry_at(entries, i), &inventory, time_ns);
	return MIN(entries->len * NS_PER_SECOND / ENTRIES_PER_SECOND,
	           LONGEST_WAIT_SECONDS * NS_PER_SECOND);
}

void allocation_write(TraceWriter *writer, const KeptSample *sample, int64_t time_ns, double bytes,
                      double objects)
{
	Entry entry = entry_of(&(Holding){ sample, 0, bytes, objects });

	write_entry(writer, &entry, NULL, time_ns);
}
