/* The report's values: a row for each stack, owner, state and slice of time that has any. */
#include "converter/export/html/parts.h"
#include "converter/profile/timeline.h"

enum {
	MAX_ROWS = 1200 * 1000,
	/* Labels multiply the rows. A slower page is better than one that lacks most hosts. */
	MAX_ROWS_OF_MANY_LABELS = 3500 * 1000,
	FEW_LABEL_VALUES = 200,
	VALUES_PER_ROW = 4,
	KIND_IDLE = 1 << 3, /* web/report/states.js has the same bit */
};

typedef struct {
	uint32_t node;  /* its number */
	uint32_t woken; /* that of the node where its waker's stack ends, or 0 */
	uint32_t owner; /* a thread with its labels; see ReportRows */
	uint32_t kind;  /* a WaitState, and KIND_IDLE */
	uint32_t slice; /* from 1; 0 for values with no time */
	uint32_t more;  /* how many further slices it lasts evenly through */
} RowKey;

typedef struct {
	ReportRows *rows;
	const ReportSource *source;
	const ReportSlices *slices;
	const RowKey *sample_keys; /* by SampleId */
	size_t most_rows;
	guint width;      /* the number of columns */
	int64_t *untimed; /* by SampleId and column: what no even slice has taken yet */
} Gathering;

static MetricId metric_at(const ReportSource *source, guint column)
{
	return g_array_index(source->columns, MetricId, column);
}

static void add_value(const Gathering *gathering, SampleId sample, uint32_t first, uint32_t last,
                      MetricValue cell)
{
	ReportRows *rows = gathering->rows;
	RowKey key = gathering->sample_keys[sample];

	if (first <= gathering->slices->count) {
		int64_t *left =
			&gathering->untimed[(size_t)sample * gathering->width + cell.metric];

		/* An input may cancel one value with a negative one. The sample's sum counts. */
		cell.value = CLAMP(cell.value, 0, *left);
		*left -= cell.value;
	}
	if (cell.value <= 0)
		return;
	key.slice = first;
	key.more = last - first;
	size_t id = interner_add(&rows->keys, &key, NULL);
	g_array_set_size(rows->values, (rows->keys.count + 1) * gathering->width);
	int64_t *sum = &g_array_index(rows->values, int64_t, id * gathering->width + cell.metric);
	*sum = add_saturating(*sum, cell.value);
}

static bool is_full(const Gathering *gathering)
{
	return gathering->rows->keys.count > gathering->most_rows ||
	       gathering->rows->values->len > VALUES_PER_ROW * gathering->most_rows;
}

/* How much of a row's value lies before that time. Whole periods stay whole. */
static int64_t value_before(TimelineRow row, int64_t value, int64_t period_ns, int64_t time_ns)
{
	int64_t unit = period_ns > 0 && value % period_ns == 0 ? period_ns : 1;
	int64_t length = row.end_ns - row.start_ns;

	if (time_ns <= row.start_ns || time_ns >= row.end_ns)
		return time_ns <= row.start_ns ? 0 : value;
	__int128 part = (__int128)(value / unit) * (time_ns - row.start_ns);
	return (int64_t)((part + length / 2) / length) * unit;
}

/* Shares out a row among its first slice, its last, and the run of those between. */
static void spread_row(const Gathering *gathering, size_t index, TimelineRow row,
                       const Episode *close_up)
{
	const Profile *profile = gathering->source->profile;
	const ReportSlices *slices = gathering->slices;
	int64_t from_ns = close_up ? close_up->start_ns : INT64_MIN;
	int64_t to_ns = close_up ? close_up->end_ns : INT64_MAX;
	uint32_t first = report_slice_at(slices, close_up, MAX(row.start_ns, from_ns));
	uint32_t last = MAX(first, report_slice_at(slices, close_up, MIN(row.end_ns, to_ns) - 1));
	const uint32_t ends[] = { first, MAX(first, last - 1), last };

	for (guint column = 0; column < gathering->width; column++) {
		int64_t value = timeline_value(profile->timeline, index,
		                               metric_at(gathering->source, column));
		int64_t given = value_before(row, value, profile->period_ns, from_ns);

		for (uint32_t i = 0, next = first; value > 0 && next <= last;
		     next = ends[i++] + 1) {
			int64_t due = value_before(row, value, profile->period_ns,
			                           ends[i] == last ? to_ns
			                                           : report_edge(slices, ends[i]));

			if (next <= ends[i])
				add_value(gathering, row.sample, next, ends[i],
				          (MetricValue){ column, due - given });
			given = due;
		}
	}
}

static void add_row(const Gathering *gathering, size_t index)
{
	const Profile *profile = gathering->source->profile;
	const GArray *close_ups = gathering->slices->close_ups;
	TimelineRow row = timeline_row(profile->timeline, index);

	for (guint column = 0; row.start_ns == row.end_ns && column < gathering->width; column++)
		if (gathering->source->is_lumped[column])
			row.start_ns -= CLAMP(timeline_value(profile->timeline, index,
			                                     metric_at(gathering->source, column)),
			                      0, REPORT_LUMP_NS);
	row.start_ns = CLAMP(row.start_ns, profile->start_ns, profile->end_ns);
	row.end_ns = CLAMP(row.end_ns, profile->start_ns, profile->end_ns);
	spread_row(gathering, index, row, NULL);
	/* A merged row may reach across a close-up, but has no part in it. */
	for (guint i = episodes_find(close_ups, add_saturating(row.start_ns, 1));
	     !row.is_merged && i < close_ups->len; i++) {
		const Episode *close_up = &g_array_index(close_ups, Episode, i);

		if (close_up->start_ns > row.end_ns)
			break;
		spread_row(gathering, index, row, close_up);
	}
}

static RowKey *list_sample_keys(const Profile *profile, const ReportTree *tree,
                                const ReportThreads *threads, const ReportLabels *labels,
                                Interner *owners)
{
	RowKey *keys = g_new(RowKey, profile->samples.count + 1);

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Sample sample = profile_sample(profile, id);
		const uint32_t owner[] = { threads->indexes[sample.thread],
			                   labels->set_ids[sample.labels] };

		keys[id] = (RowKey){
			.node = tree->numbers[tree->pruned->sample_nodes[id]],
			.woken = tree->numbers[tree->woken_nodes[id]],
			.owner = interner_add(owners, owner, NULL) - 1,
			.kind = wait_state_of(profile, sample.labels) |
			        (timeline_is_idle(profile->timeline, id) ? KIND_IDLE : 0),
		};
	}
	return keys;
}

ReportRows *report_rows_new(const ReportSource *source, const ReportTree *tree,
                            const ReportThreads *threads, const ReportLabels *labels,
                            const ReportSlices *slices)
{
	const Profile *profile = source->profile;
	guint width = source->columns->len;
	g_autoptr(ReportRows) rows = g_new0(ReportRows, 1);
	g_autofree int64_t *untimed = g_new0(int64_t, (size_t)(profile->samples.count + 1) * width);

	interner_init(&rows->owners, 2 * sizeof(uint32_t));
	g_autofree RowKey *sample_keys =
		list_sample_keys(profile, tree, threads, labels, &rows->owners);
	size_t most_rows =
		labels->values.count > FEW_LABEL_VALUES ? MAX_ROWS_OF_MANY_LABELS : MAX_ROWS;
	Gathering gathering = { rows, source, slices, sample_keys, most_rows, width, untimed };

	interner_init(&rows->keys, sizeof(RowKey));
	rows->values = g_array_new(FALSE, TRUE, sizeof(int64_t));
	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		for (guint column = 0; column < width; column++)
			untimed[(size_t)sample * width + column] =
				profile_value(profile, sample, metric_at(source, column));
	for (size_t i = 0; slices->count && i < profile->timeline->rows->len; i++)
		if (!is_full(&gathering))
			add_row(&gathering, i);
	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		for (guint column = 0; column < width && !is_full(&gathering); column++)
			add_value(&gathering, sample, 0, 0, (MetricValue){ column, INT64_MAX });
	return is_full(&gathering) ? NULL : g_steal_pointer(&rows);
}

void report_rows_free(ReportRows *rows)
{
	if (!rows)
		return;
	interner_clear(&rows->keys);
	interner_clear(&rows->owners);
	g_array_unref(rows->values);
	g_free(rows);
}

typedef struct {
	RowKey key;
	uint32_t id;
} SortedRow;

static int compare_rows(const void *left, const void *right)
{
	const RowKey *a = left, *b = right;

	return (int)(a->node - b->node) ?: (int)(a->woken - b->woken) ?: (int)(a->owner - b->owner) ?: (int)(a->kind - b->kind) ?: (int)(a->slice - b->slice);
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
			sorted, &(SortedRow){ *(const RowKey *)interner_key(&rows->keys, id), id },
			1);
	g_array_sort(sorted, compare_rows);

	json_put_double(writer->json, "ownerCount", rows->owners.count);
	report_add_pairs(writer, &rows->owners, 1);

	const SortedRow *row = (const SortedRow *)sorted->data;
	for (guint i = 0; i < sorted->len; i++)
		report_add_number(writer, row[i].key.node - (i ? row[i - 1].key.node : 0));
	for (guint i = 0; i < sorted->len; i++)
		report_add_number(writer,
		                  row[i].key.woken ? row[i].key.woken - row[i].key.node : 0);
	for (guint i = 0; i < sorted->len; i++)
		report_add_number(writer, row[i].key.owner);
	for (guint i = 0; i < sorted->len; i++)
		report_add_number(writer, row[i].key.kind);
	/* Twice the step from the row before or, where that goes back, twice the slice and 1. */
	for (guint i = 0, before = 0; i < sorted->len; before = row[i++].key.slice)
		report_add_number(writer, row[i].key.slice >= before
		                                  ? 2 * (row[i].key.slice - before)
		                                  : 2 * row[i].key.slice + 1);
	for (guint i = 0; i < sorted->len; i++)
		report_add_number(writer, row[i].key.more);
	json_open_list(writer->json, "factors");
	for (guint column = 0; column < width; column++) {
		const int64_t *values =
			sorted->len ? &g_array_index(rows->values, int64_t, column) : NULL;

		json_put_double(writer->json, NULL,
		                (double)write_values(writer, sorted, values, width));
	}
	json_close_list(writer->json);
	json_put_double(writer->json, "rowCount", sorted->len);
	json_open_list(writer->json, "states");
	for (WaitState state = 0; state < STATE_COUNT; state++)
		report_put_text(writer, NULL, waits_name(state));
	json_close_list(writer->json);
}
