#include "converter/profile/quality.h"

#include <math.h>

#include "common/base/clock.h"
#include "converter/profile/end_tally.h"

/* Past these, more entries would tell a reader nothing new. Counts stay exact. */
enum { MAX_GAPS = 10000, MAX_FACTS = 256 };

static void clear_gap(void *gap)
{
	g_free(((Gap *)gap)->description);
}

void quality_init(Quality *quality)
{
	*quality = (Quality){
		.truncations = g_array_new(FALSE, FALSE, sizeof(Truncation)),
		.tallies = g_array_new(FALSE, FALSE, sizeof(EndTally)),
		.last_tallies = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
		.gaps = g_array_new(FALSE, FALSE, sizeof(Gap)),
		.facts = g_ptr_array_new_with_free_func(g_free),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	g_array_set_clear_func(quality->gaps, clear_gap);
}

void quality_clear(Quality *quality)
{
	g_array_unref(quality->truncations);
	g_array_unref(quality->tallies);
	g_array_unref(quality->last_tallies);
	g_array_unref(quality->gaps);
	g_ptr_array_unref(quality->facts);
	g_ptr_array_unref(quality->notes);
}

static double size_of(const Gap *gap, int64_t period_ns)
{
	if (gap->kind == GAP_LOSS)
		return (double)gap->samples * (double)(period_ns ?: NS_PER_MS);
	if (gap->from_ns && gap->to_ns > gap->from_ns)
		return (double)gap->to_ns - (double)gap->from_ns;
	return gap->kind == GAP_NOT_RECORDING ? 0 : INFINITY;
}

static int compare_gaps(const void *left, const void *right, void *period_ns)
{
	double a = size_of(*(const Gap *const *)left, *(int64_t *)period_ns);
	double b = size_of(*(const Gap *const *)right, *(int64_t *)period_ns);

	return (a < b) - (a > b);
}

GPtrArray *quality_largest_gaps(const Quality *quality, int64_t period_ns)
{
	GPtrArray *gaps = g_ptr_array_sized_new(quality->gaps->len);

	for (guint i = 0; i < quality->gaps->len; i++)
		g_ptr_array_add(gaps, &g_array_index(quality->gaps, Gap, i));
	g_ptr_array_sort_with_data(gaps, compare_gaps, &period_ns);
	return gaps;
}

/* The largest of each kind stays too, since one damaged block decides the verdict. */
static void drop_smaller_gaps(Quality *quality)
{
	g_autoptr(GPtrArray) largest = quality_largest_gaps(quality, 0);
	GArray *kept = g_array_sized_new(FALSE, FALSE, sizeof(Gap), MAX_GAPS);
	unsigned kinds = 0;

	for (guint i = 0; i < largest->len; i++) {
		Gap *gap = largest->pdata[i];

		if (i >= MAX_GAPS / 2 && kinds & 1u << gap->kind)
			g_clear_pointer(&gap->description, g_free);
		kinds |= 1u << gap->kind;
	}
	for (guint i = 0; i < quality->gaps->len; i++)
		if (g_array_index(quality->gaps, Gap, i).description)
			g_array_append_val(kept, g_array_index(quality->gaps, Gap, i));
	g_array_set_clear_func(quality->gaps, NULL);
	g_array_unref(quality->gaps);
	g_array_set_clear_func(kept, clear_gap);
	quality->gaps = kept;
}

static bool continues_loss(const Gap *last, const Gap *gap)
{
	return last->kind == GAP_LOSS && gap->kind == GAP_LOSS && gap->from_ns >= last->from_ns &&
	       gap->from_ns - NS_PER_MS <= last->to_ns && last->host == gap->host &&
	       g_str_equal(last->description, gap->description);
}

void quality_add_gap(Quality *quality, const Gap *gap)
{
	GArray *gaps = quality->gaps;
	Gap *last = gaps->len ? &g_array_index(gaps, Gap, gaps->len - 1) : NULL;

	if (quality->on_gap)
		quality->on_gap(gap, quality->on_gap_context);
	quality->lost += gap->kind == GAP_LOSS ? gap->samples : 0;
	if (gaps->len && continues_loss(last, gap)) {
		last->to_ns = MAX(last->to_ns, gap->to_ns);
		last->samples += gap->samples;
	} else {
		Gap copy = *gap;

		if (gaps->len == MAX_GAPS)
			drop_smaller_gaps(quality);
		copy.description = g_strdup(gap->description);
		g_array_append_val(quality->gaps, copy);
	}
}

static void add_line(GPtrArray *lines, const char *line)
{
	if (lines->len < MAX_FACTS &&
	    !g_ptr_array_find_with_equal_func(lines, line, g_str_equal, NULL))
		g_ptr_array_add(lines, g_strdup(line));
}

void quality_add_fact(Quality *quality, const char *name, const char *value)
{
	g_autofree char *fact = g_strdup_printf("%s: %s", name, value);

	if (*value)
		add_line(quality->facts, fact);
}

void quality_add_note(Quality *quality, const char *text)
{
	add_line(quality->notes, text);
}

void quality_add_first_note(Quality *quality, const char *text)
{
	guint count = quality->notes->len;

	quality_add_note(quality, text);
	if (quality->notes->len > count)
		g_ptr_array_insert(quality->notes, 0,
		                   g_ptr_array_steal_index(quality->notes, count));
}
