#include "converter/profile/timeline.h"

#include "common/base/interner.h"

/* The rows that become one. */
typedef struct {
	uint32_t slice_high;
	uint32_t slice_low;
	SampleId sample;
} MergeKey;

Timeline *timeline_new(void)
{
	Timeline *timeline = g_new(Timeline, 1);

	*timeline = (Timeline){
		.rows = g_array_new(FALSE, FALSE, sizeof(TimelineRow)),
		.columns = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
		.sparing.episodes = g_array_new(FALSE, FALSE, sizeof(Episode)),
		.markers = g_array_new(FALSE, FALSE, sizeof(Marker)),
		.marker_fields = g_array_new(FALSE, FALSE, sizeof(Label)),
		.stalls = g_array_new(FALSE, FALSE, sizeof(Stall)),
		.idle = g_array_new(FALSE, TRUE, sizeof(bool)),
	};
	return timeline;
}

void timeline_free(Timeline *timeline)
{
	if (!timeline)
		return;
	g_array_unref(timeline->rows);
	g_ptr_array_unref(timeline->columns);
	pulse_clear(&timeline->pulse);
	g_array_unref(timeline->sparing.episodes);
	g_array_unref(timeline->markers);
	g_array_unref(timeline->marker_fields);
	g_array_unref(timeline->stalls);
	g_array_unref(timeline->idle);
	g_free(timeline);
}

/* Moves each row to its place, which counts from 1 in the order of first use; 0 drops the row. */
static void move_rows(Timeline *timeline, const uint32_t *places)
{
	TimelineRow *rows = (TimelineRow *)timeline->rows->data;
	uint32_t count = 0;

	for (guint i = 0; i < timeline->rows->len; i++) {
		if (!places[i])
			continue;
		TimelineRow *target = &rows[places[i] - 1];
		if (places[i] > count) {
			*target = rows[i];
			count++;
		} else {
			target->start_ns = MIN(target->start_ns, rows[i].start_ns);
			target->end_ns = MAX(target->end_ns, rows[i].end_ns);
			target->is_merged = true;
		}
	}
	g_array_set_size(timeline->rows, count);

	for (guint metric = 0; metric < timeline->columns->len; metric++) {
		GArray *column = timeline->columns->pdata[metric];
		int64_t *values = (int64_t *)column->data;

		for (guint i = 0; i < column->len; i++) {
			int64_t value = values[i];

			values[i] = 0;
			if (places[i])
				values[places[i] - 1] =
					add_saturating(values[places[i] - 1], value);
		}
		g_array_set_size(column, MIN(column->len, count));
	}
}

/* Adds up the rows of one sample that begin in the same slice of time. */
static void merge_slices(Timeline *timeline)
{
	g_autofree uint32_t *places = g_new0(uint32_t, timeline->rows->len);
	int shift = __builtin_ctzll(timeline->merged_ns);
	g_auto(Interner) keys;

	interner_init(&keys, sizeof(MergeKey));
	for (guint i = 0; i < timeline->rows->len; i++) {
		TimelineRow row = timeline_row(timeline, i);
		uint64_t slice = row.is_spared ? UINT64_MAX - i : (uint64_t)row.start_ns >> shift;

		places[i] =
			interner_add(&keys, &(MergeKey){ slice >> 32, slice, row.sample }, NULL);
	}
	move_rows(timeline, places);
}

/* A power of two near the usual distance between rows: narrower slices would merge little. */
static int64_t first_slice_ns(const Timeline *timeline)
{
	int64_t first_ns = timeline_row(timeline, 0).start_ns;
	int64_t last_ns = timeline_row(timeline, timeline->rows->len - 1).start_ns;
	uint64_t span_ns = (uint64_t)MAX(first_ns, last_ns) - (uint64_t)MIN(first_ns, last_ns);

	return (int64_t)1 << g_bit_storage(span_ns / timeline->rows->len);
}

static void shrink(Timeline *timeline, size_t wanted)
{
	if (!timeline->merged_ns)
		timeline->merged_ns = first_slice_ns(timeline);
	for (guint i = 0; i < timeline->stalls->len; i++) {
		Stall stall = g_array_index(timeline->stalls, Stall, i);

		sparing_add_stall(&timeline->sparing, stall.start_ns, stall.end_ns);
	}
	sparing_choose_rows(&timeline->sparing, &timeline->pulse, timeline->rows, wanted / 3);
	for (merge_slices(timeline); timeline->rows->len > wanted; merge_slices(timeline)) {
		if (timeline->merged_ns > INT64_MAX / 4)
			return;
		timeline->merged_ns *= timeline->rows->len > wanted + wanted / 2 ? 4 : 2;
	}
}

static int64_t *value_at(Timeline *timeline, size_t row, MetricId metric)
{
	while (timeline->columns->len <= metric)
		g_ptr_array_add(timeline->columns, g_array_new(FALSE, TRUE, sizeof(int64_t)));
	GArray *column = timeline->columns->pdata[metric];
	g_array_set_size(column, timeline->rows->len);
	return &g_array_index(column, int64_t, row);
}

static size_t row_limit(size_t sample_count)
{
	return MAX(TIMELINE_MAX_ROWS, 4 * sample_count);
}

bool timeline_is_full(const Timeline *timeline, size_t sample_count)
{
	return timeline->rows->len >= row_limit(sample_count);
}

void timeline_add(Timeline *timeline, TimelineRow row, const MetricValue *values,
                  size_t value_count, size_t sample_count)
{
	if (timeline_is_full(timeline, sample_count))
		shrink(timeline, row_limit(sample_count) / 2);
	g_array_append_val(timeline->rows, row);
	timeline->observed++;

	for (size_t i = 0; i < value_count; i++) {
		MetricValue value = values[i];
		int64_t *sum = value_at(timeline, timeline->rows->len - 1, value.metric);

		*sum = add_saturating(*sum, value.value);
	}
}

void timeline_add_metric(Timeline *timeline, MetricId from, MetricId to)
{
	for (size_t row = 0; timeline && row < timeline->rows->len; row++) {
		int64_t *sum = value_at(timeline, row, to);

		*sum = add_saturating(*sum, timeline_value(timeline, row, from));
	}
}

static void renumber_stalls(Timeline *timeline, const SampleId *new_ids)
{
	Stall *stalls = (Stall *)timeline->stalls->data;
	guint count = 0;

	for (guint i = 0; i < timeline->stalls->len; i++) {
		stalls[count] = stalls[i];
		stalls[count].sample = new_ids[stalls[i].sample];
		count += stalls[count].sample != 0;
	}
	g_array_set_size(timeline->stalls, count);
}

void timeline_set_idle(Timeline *timeline, SampleId sample)
{
	g_array_set_size(timeline->idle, MAX(timeline->idle->len, sample + 1));
	g_array_index(timeline->idle, bool, sample) = true;
}

static void renumber_idle(Timeline *timeline, const SampleId *new_ids)
{
	g_autoptr(GArray) old = timeline->idle;

	timeline->idle = g_array_new(FALSE, TRUE, sizeof(bool));
	for (SampleId sample = 1; sample < old->len; sample++)
		if (g_array_index(old, bool, sample) && new_ids[sample])
			timeline_set_idle(timeline, new_ids[sample]);
}

void timeline_renumber(Timeline *timeline, const SampleId *new_ids)
{
	g_autofree uint32_t *places = g_new0(uint32_t, timeline->rows->len);
	uint32_t count = 0;

	for (guint i = 0; i < timeline->rows->len; i++) {
		TimelineRow *row = &g_array_index(timeline->rows, TimelineRow, i);

		row->sample = new_ids[row->sample];
		places[i] = row->sample ? ++count : 0;
	}
	move_rows(timeline, places);
	renumber_stalls(timeline, new_ids);
	renumber_idle(timeline, new_ids);
}
