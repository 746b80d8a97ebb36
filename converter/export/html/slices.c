/*
 * Cuts the report's time into slices. One even run of them covers all of it. Close-ups cover stalls
 * and spikes a second time, with edges just where those begin and end.
 */
#include <math.h>

#include "common/base/clock.h"
#include "converter/export/html/parts.h"

enum {
	LEAST_SLICES = 1000,
	LEAST_PERIODS_PER_SLICE = 4,
	USUAL_SLICE_NS = 10 * NS_PER_MS,
	FINE_ENOUGH_NS = 100 * NS_PER_MS, /* to see a spike in, and to choose it */
	MOST_SLICES_PER_CLOSE_UP = 100,
};

/* 1, 2 or 5 times a power of ten. */
static double round_width(double least)
{
	double width = 1;

	for (unsigned step = 0; width < least; step++)
		width *= step % 3 == 1 ? 2.5 : 2;
	return width;
}

/* Finer slices would show only the sampling. */
static double finest_width(const Profile *profile)
{
	double length = (double)(profile->end_ns - profile->start_ns);
	double period = (double)profile->period_ns;

	return round_width(
		fmax(fmin(length / LEAST_SLICES, USUAL_SLICE_NS),
	             fmin(LEAST_PERIODS_PER_SLICE * period, fmax(period, FINE_ENOUGH_NS))));
}

int64_t report_slice_ns(const Profile *profile, uint32_t most)
{
	int64_t length = profile->end_ns - profile->start_ns;

	if (!most || length <= 0 || !profile->timeline || !profile->timeline->rows->len)
		return 0;
	double least = fmax((double)length / most, finest_width(profile));
	double width = (double)profile->timeline->merged_ns;

	/* Rows were merged within such slices, so each sample stays in its own. */
	while (width && width < least)
		width *= 2;
	/* Even one slice is worth having then, for its close-ups. */
	if (width)
		return (int64_t)fmin(width, 0x1p62);
	width = round_width(least);
	return width < (double)length ? (int64_t)width : 0;
}

/* Both ends, and the multiples of the width between them. */
static void add_edges(GArray *edges, int64_t from_ns, int64_t to_ns, int64_t width_ns)
{
	g_array_append_val(edges, from_ns);
	for (int64_t edge = from_ns - from_ns % width_ns; to_ns - edge > width_ns;) {
		edge += width_ns;
		g_array_append_val(edges, edge);
	}
	g_array_append_val(edges, to_ns);
}

static void add_close_up(ReportSlices *slices, const Profile *profile, Episode episode)
{
	episode.start_ns = MAX(episode.start_ns, profile->start_ns);
	episode.end_ns = MIN(episode.end_ns, profile->end_ns);
	if (episode.start_ns < episode.end_ns)
		g_array_append_val(slices->close_ups, episode);
}

static void add_spikes(ReportSlices *slices, const Profile *profile, const GArray *spared,
                       uint32_t most)
{
	const Timeline *timeline = profile->timeline;
	g_autoptr(GArray) spikes = g_array_new(FALSE, FALSE, sizeof(Episode));
	int64_t first_ns = timeline->sparing.merged_until_ns + 1;

	pulse_find_spikes(&timeline->pulse, first_ns, spikes);
	for (guint i = 0; i < spikes->len; i++) {
		Episode *spike = &g_array_index(spikes, Episode, i);

		spike->start_ns = MAX(spike->start_ns, first_ns);
	}
	g_array_append_vals(spikes, spared->data, spared->len);
	g_array_sort(spikes, episode_compare_weights);
	for (guint i = 0; i < MIN(spikes->len, most); i++)
		add_close_up(slices, profile, g_array_index(spikes, Episode, i));
}

/* Only those of which every row is still known. */
static void add_stalls(ReportSlices *slices, const Profile *profile, const GArray *spared,
                       uint32_t most, GArray *edges)
{
	const Timeline *timeline = profile->timeline;

	for (guint i = 0; i < MIN(timeline->stalls->len, most); i++) {
		Stall stall = g_array_index(timeline->stalls, Stall, i);
		guint around = episodes_find(spared, stall.end_ns);

		if (stall.start_ns <= timeline->sparing.merged_until_ns &&
		    (around == spared->len ||
		     g_array_index(spared, Episode, around).start_ns > stall.start_ns))
			continue;
		guint known = slices->close_ups->len;
		add_close_up(slices, profile, (Episode){ stall.start_ns, stall.end_ns, 0 });
		if (slices->close_ups->len > known) {
			Episode added = g_array_index(slices->close_ups, Episode, known);

			g_array_append_vals(edges, (int64_t[]){ added.start_ns, added.end_ns }, 2);
		}
	}
}

static int compare_times(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static void add_close_ups(ReportSlices *slices, const Profile *profile, const ReportLimits *limits)
{
	g_autoptr(GArray) spared = g_array_copy(profile->timeline->sparing.episodes);
	g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(int64_t));
	double finest = finest_width(profile);

	episodes_join(spared);
	add_stalls(slices, profile, spared, limits->stalls, edges);
	if (slices->is_coarse)
		add_spikes(slices, profile, spared, limits->spikes);
	episodes_join(slices->close_ups);
	for (guint i = 0; i < slices->close_ups->len; i++) {
		Episode close_up = g_array_index(slices->close_ups, Episode, i);
		double length = (double)(close_up.end_ns - close_up.start_ns);

		add_edges(edges, close_up.start_ns, close_up.end_ns,
		          (int64_t)round_width(fmax(finest, length / MOST_SLICES_PER_CLOSE_UP)));
	}
	g_array_sort(edges, compare_times);
	const int64_t *sorted = (const int64_t *)edges->data;
	for (guint i = 0; i < edges->len; i++)
		if (!i || sorted[i] != sorted[i - 1])
			g_array_append_val(slices->edges, sorted[i]);
}

ReportSlices report_slices_choose(const Profile *profile, const ReportLimits *limits)
{
	ReportSlices slices = {
		.width_ns = report_slice_ns(profile, limits->slices),
		.edges = g_array_new(FALSE, FALSE, sizeof(int64_t)),
		.close_ups = g_array_new(FALSE, FALSE, sizeof(Episode)),
	};

	if (!slices.width_ns)
		return slices;
	add_edges(slices.edges, profile->start_ns, profile->end_ns, slices.width_ns);
	slices.count = slices.edges->len - 1;
	slices.is_coarse = (double)slices.width_ns > fmax(finest_width(profile), FINE_ENOUGH_NS);
	add_close_ups(&slices, profile, limits);
	return slices;
}

void report_slices_clear(ReportSlices *slices)
{
	g_array_unref(slices->edges);
	g_array_unref(slices->close_ups);
}

uint32_t report_slice_at(const ReportSlices *slices, bool in_close_up, int64_t time_ns)
{
	uint32_t low = in_close_up ? slices->count + 2 : 1;
	uint32_t high = in_close_up ? slices->edges->len - 1 : slices->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (report_edge(slices, middle) <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* For the heat map, where the slices are too coarse for it. */
static void write_pulse(ReportWriter *writer, const Profile *profile)
{
	const Pulse *pulse = &profile->timeline->pulse;

	json_open_object(writer->json, "pulseCells");
	json_put_double(writer->json, "from",
	                report_seconds(profile, pulse->first * pulse->cell_ns));
	json_put_double(writer->json, "seconds", (double)pulse->cell_ns / NS_PER_SECOND);
	json_put_double(writer->json, "count", pulse->counts->len);
	json_close_object(writer->json);
	for (guint i = 0; i < pulse->counts->len; i++)
		report_add_number(writer, g_array_index(pulse->counts, uint32_t, i));
}

void report_write_slices(ReportWriter *writer, const Profile *profile, const ReportSlices *slices)
{
	json_put_double(writer->json, "slices", slices->count);
	json_put_double(writer->json, "sliceSeconds", (double)slices->width_ns / NS_PER_SECOND);
	json_put_double(writer->json, "finestSeconds",
	                slices->count ? finest_width(profile) / NS_PER_SECOND : 0);
	json_put_flag(writer->json, "isCoarse", slices->is_coarse);
	json_put_double(writer->json, "edgeCount", slices->edges->len);
	for (guint i = 0; i < slices->edges->len; i++)
		report_add_number(writer,
		                  report_edge(slices, i) - (i && i != slices->count + 1
		                                                    ? report_edge(slices, i - 1)
		                                                    : profile->start_ns));
	json_open_list(writer->json, "closeUps");
	for (guint i = 0; i < slices->close_ups->len; i++) {
		Episode close_up = g_array_index(slices->close_ups, Episode, i);

		json_open_list(writer->json, NULL);
		json_put_double(writer->json, NULL,
		                report_slice_at(slices, true, close_up.start_ns) - 1);
		json_put_double(writer->json, NULL,
		                report_slice_at(slices, true, close_up.end_ns - 1));
		json_close_list(writer->json);
	}
	json_close_list(writer->json);
	if (slices->is_coarse && profile->timeline->pulse.counts &&
	    profile->timeline->pulse.cell_ns < slices->width_ns)
		write_pulse(writer, profile);
}
