/* The report's values: a row for each node, thread and slice of time that has any. */
#include "common/base/clock.h"
#include "converter/export/html/parts.h"
#include "converter/profile/timeline.h"

enum {
	MAX_ROWS = 1200 * 1000,
	MAX_VALUES = 4 * MAX_ROWS,
	LEAST_PERIODS_PER_SLICE = 4,
};

typedef struct {
	ReportRows *rows;
	const ReportSource *source;
	const ReportTree *tree;
	const ReportThreads *threads;
	guint width;      /* the number of columns */
	int64_t *untimed; /* by SampleId and column: what no slice has taken yet */
} Gathering;

static MetricId metric_at(const ReportSource *source, guint column)
{
	return g_array_index(source->columns, MetricId, column);
}

/* Slices are 1, 2 or 5 times a power of ten, and no finer than the times are known. */
static void choose_slices(ReportRows *rows, const Profile *profile, uint32_t most)
{
	int64_t length = profile->end_ns - profile->start_ns;

	if (!most || length <= 0 || !profile->timeline || !profile->timeline->rows->len)
		return;
	double least = MAX((double)length / most, (double)profile->timeline->merged_ns);
	double width = 1;
	least = MAX(least, LEAST_PERIODS_PER_SLICE * (double)profile->period_ns);
	for (unsigned step = 0; width < least; step++)
		width *= step % 3 == 1 ? 2.5 : 2;
	if (width >= (double)length)
		return;
	rows->slice_ns = (int64_t)width;
	/* A sliver at the end joins the slice before it. */
	rows->slices = (uint32_t)((double)length / width + 0.9);
}

/* Valid until the next call. */
static int64_t *values_of(const Gathering *gathering, SampleId sample, uint32_t slice)
{
	ReportRows *rows = gathering->rows;
	ThreadId thread = profile_sample(gathering->source->profile, sample).thread;
	ReportKey key = {
		.node = gathering->tree->numbers[gathering->tree->pruned->sample_nodes[sample]],
		.thread = gathering->threads->indexes[thread],
		.slice = slice,
	};
	uint32_t id = interner_add(&rows->keys, &key, NULL);

	g_array_set_size(rows->values, (rows->keys.count + 1) * gathering->width);
	return &g_array_index(rows->values, int64_t, (size_t)id * gathering->width);
}

static void move_value(const Gathering *gathering, SampleId sample, uint32_t slice, guint column,
                       int64_t value)
{
	int64_t *left = &gathering->untimed[(size_t)sample * gathering->width + column];

	/* An input may cancel one value with a negative one. The sample's sum is what counts. */
	value = MIN(value, *left);
	if (value <= 0)
		return;
	values_of(gathering, sample, slice)[column] += value;
	*left -= value;
}

static bool is_full(const Gathering *gathering)
{
	return gathering->rows->keys.count > MAX_ROWS || gathering->rows->values->len > MAX_VALUES;
}

/* Shares out a row that lasts, such as a wait, among its slices. Whole periods stay whole. */
static void spread_row(const Gathering *gathering, size_t index)
{
	const Profile *profile = gathering->source->profile;
	const ReportRows *rows = gathering->rows;
	TimelineRow row = timeline_row(profile->timeline, index);
	int64_t from = CLAMP(row.start_ns, profile->start_ns, profile->end_ns) - profile->start_ns;
	int64_t to = CLAMP(row.end_ns, profile->start_ns, profile->end_ns) - profile->start_ns;
	uint32_t first = MIN(from / rows->slice_ns + 1, rows->slices);
	uint32_t last = MIN(MAX(to - 1, from) / rows->slice_ns + 1, rows->slices);

	for (guint column = 0; column < gathering->width; column++) {
		MetricId metric = metric_at(gathering->source, column);
		int64_t value = MAX(timeline_value(profile->timeline, index, metric), 0), given = 0;
		int64_t period = profile->period_ns;
		int64_t unit = period > 0 && value % period == 0 ? period : 1;

		for (uint32_t slice = first; value && slice < last; slice++) {
			__int128 part = (__int128)(value / unit) * (slice * rows->slice_ns - from);
			int64_t due = (int64_t)((part + (to - from) / 2) / (to - from)) * unit;

			move_value(gathering, row.sample, slice, column, due - given);
			given = due;
		}
		move_value(gathering, row.sample, last, column, value - given);
	}
}

ReportRows *report_rows_new(const ReportSource *source, const ReportTree *tree,
                            const ReportThreads *threads, uint32_t most_slices)
{
	const Profile *profile = source->profile;
	guint width = source->columns->len;
	g_autoptr(ReportRows) rows = g_new0(ReportRows, 1);
	g_autofree int64_t *untimed = g_new0(int64_t, (size_t)(profile->samples.count + 1) * width);
	Gathering gathering = { rows, source, tree, threads, width, untimed };

	interner_init(&rows->keys, sizeof(ReportKey));
	rows->values = g_array_new(FALSE, TRUE, sizeof(int64_t));
	choose_slices(rows, profile, most_slices);
	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		for (guint column = 0; column < width; column++)
			untimed[(size_t)sample * width + column] =
				profile_value(profile, sample, metric_at(source, column));
	for (size_t i = 0; rows->slices && i < profile->timeline->rows->len; i++)
		if (!is_full(&gathering))
			spread_row(&gathering, i);
	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		for (guint column = 0; column < width && !is_full(&gathering); column++)
			move_value(&gathering, sample, 0, column, INT64_MAX);
	return is_full(&gathering) ? NULL : g_steal_pointer(&rows);
}

void report_rows_free(ReportRows *rows)
{
	if (!rows)
		return;
	interner_clear(&rows->keys);
	g_array_unref(rows->values);
	g_free(rows);
}

typedef struct {
	ReportKey key;
	uint32_t id;
} SortedRow;

static int compare_rows(const void *left, const void *right)
{
	const ReportKey *a = left, *b = right;

	return (int)(a->node - b->node) ?: (int)(a->thread - b->thread) ?: (int)(a->slice - b->slice);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
	return b ? greatest_common_divisor(b, a % b) : a;
}

/* Gives the factor that it took out, which for CPU time is the sampling period. */
static int64_t write_values(ReportWriter *writer, const GArray *sorted, const int64_t *column,
                            size_t width)
{
	int64_t factor = 0;

	for (size_t id = 1; id <= sorted->len && factor != 1; id++)
		factor = greatest_common_divisor(column[id * width], factor);
	for (guint i = 0; i < sorted->len; i++)
		report_add_number(writer, column[g_array_index(sorted, SortedRow, i).id * width] /
		                                  (factor ?: 1));
	return factor;
}

void report_write_rows(ReportWriter *writer, const ReportSource *source, const ReportRows *rows)
{
	g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(SortedRow));
	guint width = source->columns->len;

	for (uint32_t id = 1; id <= rows->keys.count; id++)
		g_array_append_vals(
			sorted,
			&(SortedRow){ *(const ReportKey *)interner_key(&rows->keys, id), id }, 1);
	g_array_sort(sorted, compare_rows);

	const SortedRow *row = (const SortedRow *)sorted->data;
	for (guint i = 0; i < sorted->len; i++)
		report_add_number(writer, row[i].key.node - (i ? row[i - 1].key.node : 0));
	for (guint i = 0; i < sorted->len; i++)
		report_add_number(writer, row[i].key.thread);
	for (guint i = 0; i < sorted->len; i++)
		report_add_number(writer, row[i].key.slice);
	json_open_list(writer->json, "factors");
	for (guint column = 0; column < width; column++) {
		const int64_t *values =
			sorted->len ? &g_array_index(rows->values, int64_t, column) : NULL;

		json_put_double(writer->json, NULL,
		                (double)write_values(writer, sorted, values, width));
	}
	json_close_list(writer->json);
	json_put_double(writer->json, "rowCount", sorted->len);
	json_put_double(writer->json, "slices", rows->slices);
	json_put_double(writer->json, "sliceSeconds", (double)rows->slice_ns / NS_PER_SECOND);
}
