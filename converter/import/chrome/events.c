#include "converter/import/chrome/events.h"

#include "common/base/clock.h"
#include "converter/import/shared/remarks.h"
#include "converter/profile/markers.h"

/* How many open spans a named end is compared with. */
enum { MAX_END_SEARCH = 64 };

typedef struct {
	SpanTree *tree;
	GPtrArray *open;   /* of ChromeEvent, the outermost first */
	GQueue early_ends; /* of this instant, which wait for their span to be the innermost */
	uint64_t stray_ends;
	uint64_t unended;
	uint64_t overlapping;
} Nesting;

static int compare_times(const void *left, const void *right)
{
	const ChromeEvent *a = left, *b = right;

	if (a->lane != b->lane)
		return a->lane < b->lane ? -1 : 1;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int compare_outer_first(const void *left, const void *right)
{
	const ChromeEvent *a = left, *b = right;

	return compare_times(a, b) ?: (a->end_ns < b->end_ns) - (a->end_ns > b->end_ns);
}

/* Ends the innermost span that matches, among the last `reach` that are open. */
static bool end_span(GPtrArray *open, const ChromeEvent *end, guint reach)
{
	for (guint i = open->len; i-- > 0 && open->len - i <= reach;) {
		ChromeEvent *begin = open->pdata[i];

		if (!end->name || end->name == begin->name) {
			begin->end_ns = end->start_ns;
			g_ptr_array_remove_index(open, i);
			return true;
		}
	}
	return false;
}

static void retry_early_ends(Nesting *nesting)
{
	GQueue *ends = &nesting->early_ends;

	while (ends->length && end_span(nesting->open, g_queue_peek_tail(ends), 1))
		g_queue_pop_tail(ends);
}

static void settle_early_ends(Nesting *nesting)
{
	for (const ChromeEvent *end; (end = g_queue_pop_tail(&nesting->early_ends));)
		nesting->stray_ends += !end_span(nesting->open, end, MAX_END_SEARCH);
}

/*
 * The events of one instant can come in any order, so a span of no length may end before it begins.
 * Its end must wait for it, or else it would stay open and take the time of the spans around it.
 */
static void pair_lane(Nesting *nesting, ChromeEvent *events, guint count)
{
	GPtrArray *open = nesting->open;
	int64_t last_ns = 0;

	g_ptr_array_set_size(open, 0);
	for (guint i = 0; i < count; i++) {
		last_ns = MAX(last_ns, events[i].end_ns);
		if (events[i].phase == 'B')
			g_ptr_array_add(open, &events[i]);
		else if (events[i].phase == 'E' && end_span(open, &events[i], 1))
			retry_early_ends(nesting);
		else if (events[i].phase == 'E')
			g_queue_push_tail(&nesting->early_ends, &events[i]);
		if (i + 1 == count || events[i + 1].start_ns != events[i].start_ns)
			settle_early_ends(nesting);
	}
	nesting->unended += open->len;
	for (guint i = 0; i < open->len; i++)
		((ChromeEvent *)open->pdata[i])->end_ns = last_ns;
}

/* Writers round the start and the duration apart, so a child may seem to outlast its parent. */
static bool fit_into(ChromeEvent *child, const ChromeEvent *parent)
{
	int64_t excess = child->end_ns - parent->end_ns;

	if (excess > NS_PER_US || excess >= parent->end_ns - child->start_ns)
		return false;
	child->end_ns = MIN(child->end_ns, parent->end_ns);
	return true;
}

static void nest_lane(Nesting *nesting, ChromeEvent *events, guint count)
{
	GPtrArray *open = nesting->open;
	Profile *profile = nesting->tree->profile;

	g_ptr_array_set_size(open, 0);
	for (ChromeEvent *event = events; event < events + count; event++) {
		const ChromeEvent *parent = NULL;

		if (event->phase == 'i')
			profile_add_marker(profile,
			                   &(NewMarker){ event->thread,
			                                 profile_string(profile, event->name),
			                                 .start_ns = event->start_ns });
		if (event->phase != 'X' && event->phase != 'B')
			continue;
		while (open->len && !fit_into(event, parent = open->pdata[open->len - 1])) {
			nesting->overlapping += event->start_ns < parent->end_ns;
			g_ptr_array_remove_index(open, open->len - 1);
		}
		span_tree_add(nesting->tree,
		              &(Span){ event->lane, event - events + 1,
		                       open->len ? parent - events + 1 : 0, event->start_ns,
		                       event->end_ns, event->name, .thread = event->thread });
		g_ptr_array_add(open, event);
	}
}

static void for_each_lane(Nesting *nesting, GArray *events,
                          void (*visit)(Nesting *nesting, ChromeEvent *events, guint count))
{
	ChromeEvent *all = (ChromeEvent *)events->data;

	for (guint first = 0, end = 0; first < events->len; first = end) {
		while (end < events->len && all[end].lane == all[first].lane)
			end++;
		visit(nesting, all + first, end - first);
	}
}

/* The clock may start anywhere, but in a profile 0 means that there is no time. */
static void make_times_positive(GArray *events)
{
	ChromeEvent *all = (ChromeEvent *)events->data;
	int64_t shift_ns = 0;

	for (guint i = 0; i < events->len; i++)
		shift_ns = MAX(shift_ns, 1 - all[i].start_ns);
	for (guint i = 0; i < events->len; i++) {
		all[i].start_ns += shift_ns;
		all[i].end_ns += shift_ns;
	}
}

void chrome_events_to_spans(GArray *events, SpanTree *tree)
{
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	Nesting nesting = { tree, .open = open };

	make_times_positive(events);
	/* GLib's sort is stable, so events of one instant keep the order of the file. */
	g_array_sort(events, compare_times);
	for_each_lane(&nesting, events, pair_lane);
	g_array_sort(events, compare_outer_first);
	for_each_lane(&nesting, events, nest_lane);
	remark_count(tree->profile, tree->input, "ends that match no span, left out",
	             nesting.stray_ends);
	remark_count(tree->profile, tree->input,
	             "spans with no end, run to their thread's last event", nesting.unended);
	remark_count(tree->profile, tree->input,
	             "spans that overlap without nesting, counted in full", nesting.overlapping);
}
