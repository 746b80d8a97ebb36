/*
 * Shares out a listing's time. It first has a glance at as many processes as it can, to sort them
 * into kinds. Then it reads the stacks of the small kinds, and of a lot from each large one.
 */
#include "agent/runtime/beam/tasks.h"

#include "agent/runtime/beam/lot.h"
#include "common/base/clock.h"

#define SHARE_FOR_SORTING 0.7
#define SHARE_FOR_WARMING 0.1
#define GOLDEN_RATIO 0.6180339887498949

enum {
	FIRST_COST_NS = 3000,
	LEAST_READS = 128,    /* in a listing, however late it is */
	MOST_READS = 1 << 17, /* of one kind */
	LARGE_KIND = 512,
	MAX_PROCESSES = 1 << 23, /* at 8 bytes each. More are left out */
};

struct BeamTasks {
	BeamCensus census;
	BeamLot lot;
	bool has_begun;
	double cost_ns; /* of reading one process, lately */
	double phase;   /* of the lots. It turns so that each member soon has its turn */

	/* Where the glances have got to. */
	uint64_t sorted_key;
	guint sorted_count;

	int64_t start_ns; /* of this listing, in CPU time */
};

BeamTasks *beam_tasks_new(const BeamEmulator *emulator)
{
	BeamTasks *tasks = g_new0(BeamTasks, 1);

	beam_census_init(&tasks->census);
	tasks->lot.census = &tasks->census;
	tasks->lot.table = beam_table_new(&emulator->table);
	tasks->lot.parked = beam_parked_new();
	tasks->lot.labels = beam_labels_new();
	tasks->lot.buffer = g_byte_array_new();
	tasks->cost_ns = FIRST_COST_NS;
	tasks->phase = g_random_double();
	return tasks;
}

void beam_tasks_free(BeamTasks *tasks)
{
	if (!tasks)
		return;
	beam_census_clear(&tasks->census);
	beam_table_free(tasks->lot.table);
	beam_parked_free(tasks->lot.parked);
	beam_labels_free(tasks->lot.labels);
	g_byte_array_unref(tasks->lot.buffer);
	g_free(tasks);
}

static double spent_ns(const BeamTasks *tasks)
{
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - tasks->start_ns);
}

static bool is_within(const BeamTasks *tasks, double share)
{
	return spent_ns(tasks) < share * (double)tasks->lot.query->limit_ns;
}

static void add_slot(void *context, uint32_t slot)
{
	BeamTasks *tasks = context;
	BeamCensus *census = &tasks->census;

	if (census->count == MAX_PROCESSES)
		beam_table_forget(tasks->lot.table, slot);
	else
		beam_census_add(census, tasks->has_begun ? census->started : census->unseen, slot);
}

/* The latest first, as they are the likeliest to be at work. */
static void sort_newcomers(BeamTasks *tasks, BeamKind *kind, double share)
{
	while (kind->members->len) {
		guint count = MIN(kind->members->len, BEAM_GLANCES_AT_ONCE);

		beam_lot_sort(&tasks->lot, kind, kind->members->len - count, count);
		if (!is_within(tasks, share))
			break;
	}
}

/* It is done only once, so it may take the query's spare time, beyond the limit. */
static void sort_unseen(BeamTasks *tasks, double share)
{
	const TaskQuery *query = tasks->lot.query;
	int64_t spare_ns = query->spare_ns ? MAX(*query->spare_ns, 0) : 0;
	double limit_ns = (double)MAX(query->limit_ns, 1);

	sort_newcomers(tasks, tasks->census.unseen, share + (double)spare_ns / limit_ns);
	int64_t taken_ns = CLAMP((int64_t)(spent_ns(tasks) - share * limit_ns), 0, spare_ns);

	tasks->start_ns += taken_ns;
	if (taken_ns)
		*query->spare_ns -= taken_ns;
}

/* Those that are read whole need no glances. They take their turns in the order of their keys. */
static BeamKind *find_large_kind(const BeamCensus *census, uint64_t least_key)
{
	BeamKind *found = NULL;

	for (guint i = 0; i < census->kinds->len; i++) {
		BeamKind *kind = census->kinds->pdata[i];

		if (kind->members->len > BEAM_COMMON_MEMBERS && kind->key >= least_key &&
		    (!found || kind->key < found->key))
			found = kind;
	}
	return found;
}

/* At most to the end of the last kind. */
static void sort_again(BeamTasks *tasks, double share)
{
	while (is_within(tasks, share)) {
		BeamKind *kind = find_large_kind(&tasks->census, tasks->sorted_key);

		if (!kind || kind->key != tasks->sorted_key)
			tasks->sorted_count = 0;
		tasks->sorted_key = kind ? kind->key : 0;
		if (!kind)
			return;
		guint first = MIN(tasks->sorted_count, kind->members->len);
		guint count = MIN(kind->members->len - first, BEAM_GLANCES_AT_ONCE);

		beam_lot_sort(&tasks->lot, kind, first, count);
		tasks->sorted_count += count;
		if (count < BEAM_GLANCES_AT_ONCE) {
			tasks->sorted_key++;
			tasks->sorted_count = 0;
		}
	}
}

/* The table comes late, so that few of the processes that it tells of end before they are read. */
static void sort(BeamTasks *tasks)
{
	BeamCensus *census = &tasks->census;
	ProcessMemory *memory = &tasks->lot.reader->memory;
	double share = SHARE_FOR_SORTING * (census->started->members->len ? 0.5 : 1);

	if (!tasks->has_begun)
		beam_table_update(tasks->lot.table, memory, add_slot, tasks);
	tasks->has_begun = true;
	if (census->unseen->members->len)
		sort_unseen(tasks, share);
	else
		sort_again(tasks, share);
	beam_table_update(tasks->lot.table, memory, add_slot, tasks);
	sort_newcomers(tasks, census->started, 1);
}

/* A large kind that stands still has little to show, and a single listing should be quick. */
static double most_reads(const BeamTasks *tasks, const BeamKind *kind)
{
	if (tasks->lot.query->is_repeated && kind->members->len > LARGE_KIND && !kind->has_moved)
		return BEAM_COMMON_MEMBERS;
	return MOST_READS;
}

/* How many more it has time for. */
static double count_affordable(const BeamTasks *tasks, size_t done)
{
	double by_time = ((double)tasks->lot.query->limit_ns - spent_ns(tasks)) / tasks->cost_ns;

	return MAX(by_time - (double)tasks->lot.count, LEAST_READS - (double)done);
}

/* The smallest kinds come first, and leave to the others what they do not need of their share. */
static void read_kinds(BeamTasks *tasks)
{
	const GPtrArray *kinds = tasks->census.kinds;
	double before_ns = spent_ns(tasks), affordable = count_affordable(tasks, 0);
	size_t done = 0;

	for (guint i = 0, kind_count = kinds->len; i < kind_count; i++) {
		BeamKind *kind = kinds->pdata[i];
		guint size = kind->members->len, drawn = 0;

		for (guint first = 0, among; first < size; first += among) {
			double share = (affordable + drawn) / (kind_count - i);
			double quota = MIN(share, most_reads(tasks, kind));
			guint wanted = (guint)CLAMP(quota - drawn, 1, size - first);
			guint count = MIN(wanted, BEAM_GLANCES_AT_ONCE - tasks->lot.count);

			among = (uint64_t)(size - first) * count / wanted;
			beam_lot_draw(&tasks->lot, kind, first, among, count, tasks->phase);
			drawn += count;
			done += count;
			affordable -= count;
			if (tasks->lot.count)
				continue;
			/* The first reads cost far more than the rest, as they name the code. */
			if (!tasks->lot.query->is_repeated && !is_within(tasks, SHARE_FOR_WARMING))
				tasks->cost_ns = (spent_ns(tasks) - before_ns) / (double)done;
			affordable = count_affordable(tasks, done);
		}
	}
	beam_lot_read(&tasks->lot);
	beam_census_settle(&tasks->census);
	if (done)
		tasks->cost_ns +=
			((spent_ns(tasks) - before_ns) / (double)done - tasks->cost_ns) / 8;
}

size_t beam_tasks_list(BeamTasks *tasks, BeamReader *reader, const TaskQuery *query)
{
	tasks->start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	tasks->phase += GOLDEN_RATIO - (tasks->phase + GOLDEN_RATIO >= 1);
	tasks->lot.reader = reader;
	tasks->lot.query = query;
	sort(tasks);
	beam_census_tidy(&tasks->census);
	read_kinds(tasks);
	tasks->lot.paid_ns += query->elapsed_ns;
	return tasks->census.count;
}
