#include "converter/profile/pulse.h"

#include <math.h>

#include "common/base/clock.h"

enum {
	FINEST_CELL_NS = 10 * NS_PER_MS,
	BIN_NS = 100 * NS_PER_MS, /* single cells hold too few samples to judge */
	MARGIN_BINS = 2,
	MOST_BINS_OF_SPIKE = 100,
	DEVIATIONS_OF_SPIKE = 5,
};

static void add_count(GArray *counts, guint cell, int64_t samples)
{
	uint32_t *count = &g_array_index(counts, uint32_t, cell);

	*count += MIN(samples, UINT32_MAX - *count);
}

/* Cells go from 10 to 20, 100, 200 ms and so on: each width divides the next, and the second. */
static void widen_cells(Pulse *pulse)
{
	g_autoptr(GArray) old = pulse->counts;
	int64_t digit = pulse->cell_ns, old_first = pulse->first;

	while (digit >= 10)
		digit /= 10;
	int factor = digit == 1 ? 2 : 5;
	pulse->cell_ns *= factor;
	pulse->first /= factor;
	pulse->counts = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	g_array_set_size(pulse->counts, (old_first + old->len - 1) / factor - pulse->first + 1);
	for (guint i = 0; i < old->len; i++)
		add_count(pulse->counts, (old_first + i) / factor - pulse->first,
		          g_array_index(old, uint32_t, i));
}

/* With some to spare, so that times which go backwards do not move all cells each time. */
static void prepend_cells(Pulse *pulse, int64_t needed)
{
	guint count = MIN(MAX(needed, pulse->counts->len / 64), pulse->first);
	g_autofree uint32_t *zeros = g_new0(uint32_t, count);

	g_array_prepend_vals(pulse->counts, zeros, count);
	pulse->first -= count;
}

void pulse_add(Pulse *pulse, int64_t time_ns, int64_t samples)
{
	if (samples <= 0 || time_ns > INT64_MAX / 2) /* which leaves room for margins */
		return;
	if (!pulse->counts) {
		pulse->cell_ns = FINEST_CELL_NS;
		pulse->first = time_ns / FINEST_CELL_NS;
		pulse->counts = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	}
	int64_t cell = time_ns / pulse->cell_ns - pulse->first;

	while (MAX(cell + 1, pulse->counts->len) - MIN(cell, 0) > PULSE_MAX_CELLS) {
		widen_cells(pulse);
		cell = time_ns / pulse->cell_ns - pulse->first;
	}
	if (cell < 0)
		prepend_cells(pulse, -cell);
	else if (cell >= pulse->counts->len)
		g_array_set_size(pulse->counts, cell + 1);
	add_count(pulse->counts, time_ns / pulse->cell_ns - pulse->first, samples);
}

void pulse_clear(Pulse *pulse)
{
	g_clear_pointer(&pulse->counts, g_array_unref);
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double median_distance(const double *values, size_t count, double from)
{
	g_autofree double *distances = g_new(double, count);

	for (size_t i = 0; i < count; i++)
		distances[i] = fabs(values[i] - from);
	qsort(distances, count, sizeof *distances, compare_doubles);
	return distances[count / 2];
}

void pulse_find_spikes(const Pulse *pulse, int64_t from_ns, GArray *episodes)
{
	if (!pulse->counts)
		return;
	int64_t size = MAX(BIN_NS / pulse->cell_ns, 1), bin_ns = size * pulse->cell_ns;
	/* The cells at both ends may be partly filled. */
	int64_t first = MAX(from_ns / pulse->cell_ns - pulse->first, 1);
	int64_t count = ((int64_t)pulse->counts->len - 1 - first) / size;
	if (count <= 0)
		return;
	g_autofree double *bins = g_new0(double, count);
	for (int64_t i = 0; i < count * size; i++)
		bins[i / size] += g_array_index(pulse->counts, uint32_t, first + i);
	double usual = median_distance(bins, count, 0);
	/* Of a normal spread, the deviation is 1.5 median distances; of a count, at least its root.
	 */
	double deviation = fmax(1.5 * median_distance(bins, count, usual), sqrt(fmax(usual, 1)));
	int64_t origin_ns = (pulse->first + first) * pulse->cell_ns;

	for (int64_t start = 0, end; start < count; start = end + 1) {
		double excess = 0;

		for (end = start;
		     end < count && fabs(bins[end] - usual) > DEVIATIONS_OF_SPIKE * deviation;
		     end++)
			excess += fabs(bins[end] - usual);
		Episode spike = { origin_ns + (start - MARGIN_BINS) * bin_ns,
			          origin_ns + (end + MARGIN_BINS) * bin_ns, excess };
		if (end > start && end - start <= MOST_BINS_OF_SPIKE)
			g_array_append_val(episodes, spike);
	}
}

static int compare_starts(const void *left, const void *right)
{
	const Episode *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

int episode_compare_weights(const void *left, const void *right)
{
	return compare_doubles(&((const Episode *)right)->weight, &((const Episode *)left)->weight);
}

void episodes_join(GArray *episodes)
{
	Episode *all = (Episode *)episodes->data;
	guint count = 0;

	g_array_sort(episodes, compare_starts);
	for (guint i = 0; i < episodes->len; i++) {
		if (count && all[i].start_ns <= all[count - 1].end_ns) {
			all[count - 1].end_ns = MAX(all[count - 1].end_ns, all[i].end_ns);
			all[count - 1].weight = fmax(all[count - 1].weight, all[i].weight);
		} else {
			all[count++] = all[i];
		}
	}
	g_array_set_size(episodes, count);
}

guint episodes_find(const GArray *episodes, int64_t time_ns)
{
	guint low = 0, high = episodes->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (g_array_index(episodes, Episode, middle).end_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
