#include "converter/import/perf/data/sorter.h"

enum { MAX_BYTES = 96 << 20 };

typedef struct {
	uint64_t time;
	void *body;
	uint32_t type;
	uint16_t misc;
	uint16_t size;
} Held;

void perf_sorter_init(PerfSorter *sorter, RecordVisitor visit, void *context)
{
	*sorter = (PerfSorter){ visit, context, .held = g_array_new(FALSE, FALSE, sizeof(Held)) };
}

static size_t cost_of(const Held *held)
{
	return 2 * sizeof *held + held->size;
}

static int compare_times(const void *left, const void *right)
{
	const Held *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

/* Visits records up to that time, and beyond it until at most `most_bytes` are left. */
static void release(PerfSorter *sorter, uint64_t time, size_t most_bytes)
{
	guint count = 0;

	g_array_sort(sorter->held, compare_times);
	for (; count < sorter->held->len; count++) {
		const Held *held = &g_array_index(sorter->held, Held, count);

		if (held->time > time && sorter->bytes <= most_bytes)
			break;
		sorter->visit(sorter->context,
		              &(PerfRecord){ held->type, held->misc,
		                             cursor_over(held->body, held->size) });
		sorter->bytes -= cost_of(held);
		g_free(held->body);
	}
	g_array_remove_range(sorter->held, 0, count);
}

void perf_sorter_add(PerfSorter *sorter, const PerfRecord *record, uint64_t time)
{
	Held held = { time, g_memdup2(record->body.data, record->body.size), record->type,
		      record->misc, record->body.size };

	g_array_append_val(sorter->held, held);
	sorter->bytes += cost_of(&held);
	sorter->latest = MAX(sorter->latest, time);
	if (sorter->bytes > MAX_BYTES)
		release(sorter, 0, MAX_BYTES / 2);
}

void perf_sorter_end_round(PerfSorter *sorter)
{
	release(sorter, sorter->round_latest, MAX_BYTES);
	sorter->round_latest = sorter->latest;
}

void perf_sorter_finish(PerfSorter *sorter)
{
	release(sorter, UINT64_MAX, 0);
	g_clear_pointer(&sorter->held, g_array_unref);
}
