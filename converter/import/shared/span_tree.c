#include "converter/import/shared/span_tree.h"

#include <xxhash.h>

#include "common/base/error.h"
#include "common/base/units.h"
#include "converter/import/shared/remarks.h"
#include "converter/import/shared/span_times.h"

void span_tree_init(SpanTree *tree, const Input *input, Profile *profile)
{
	*tree = (SpanTree){ input, profile, .spans = g_array_new(FALSE, FALSE, sizeof(Span)) };
}

void span_tree_clear(SpanTree *tree)
{
	g_array_unref(tree->spans);
}

bool span_tree_add(SpanTree *tree, const Span *span)
{
	Span added = *span;

	if (added.start_ns < 0 || added.end_ns < added.start_ns || added.end_ns > MAX_TIME_NS)
		added.start_ns = added.end_ns = NO_TIME;
	tree->is_overfull = tree->spans->len == MAX_SPANS;
	if (!tree->is_overfull)
		g_array_append_val(tree->spans, added);
	return !tree->is_overfull;
}

void span_tree_set_service(SpanTree *tree, guint index, StringId service)
{
	Profile *profile = tree->profile;
	Span *span = &g_array_index(tree->spans, Span, index);

	if (!service)
		return;
	span->thread = profile_add_thread(profile, (Thread){ .process_name = service });
	span->labels = profile_add_label(profile, 0, "service", profile_string(profile, service));
}

uint64_t span_id(const char *text)
{
	g_autofree char *plain = g_ascii_strdown(text ? text + strspn(text, "0") : "", -1);

	return *plain ? XXH3_64bits(plain, strlen(plain)) : 0;
}

StringId span_decorate(Profile *profile, StringId name, StringId decorator)
{
	if (!decorator)
		return name;
	g_autofree char *text = g_strdup_printf("%s(%s)", profile_string(profile, name),
	                                        profile_string(profile, decorator));
	return profile_add_string(profile, text);
}

static int compare_starts(const Span *a, const Span *b)
{
	return COMPARE(a->trace, b->trace) ?: COMPARE(a->id, b->id) ?: COMPARE(a->start_ns, b->start_ns);
}

static int compare_spans(const void *left, const void *right)
{
	const Span *a = left, *b = right;

	return compare_starts(a, b) ?: COMPARE(a->end_ns, b->end_ns) ?: COMPARE(a->name, b->name) ?: COMPARE(a->labels, b->labels);
}

/* An exporter that retries writes a span twice. Gives how many went. */
static guint sort_without_copies(GArray *spans)
{
	Span *all = (Span *)spans->data;
	guint count = spans->len, kept = 0;

	g_array_sort(spans, compare_spans);
	for (guint i = 0; i < count; i++)
		if (!kept || !all[i].id || compare_spans(&all[kept - 1], &all[i]))
			all[kept++] = all[i];
	g_array_set_size(spans, kept);
	return count - kept;
}

/* IDs can repeat: then it is the last of them to start before the child, or else the first. */
static uint32_t find_parent(const GArray *spans, const Span *child)
{
	const Span *all = (const Span *)spans->data;
	Span wanted = { child->trace, child->parent, .start_ns = child->start_ns };
	guint low = 0, high = spans->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (compare_starts(&all[middle], &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (guint i = low ? low - 1 : 0; i <= low && i < spans->len; i++)
		if (all[i].trace == wanted.trace && all[i].id == wanted.id)
			return i;
	return NO_SPAN;
}

static uint64_t link_parents(const GArray *spans, SpanNode *nodes)
{
	uint64_t orphans = 0;

	for (guint i = 0; i < spans->len; i++) {
		const Span *span = &g_array_index(spans, Span, i);

		nodes[i].parent = span->parent ? find_parent(spans, span) : NO_SPAN;
		orphans += span->parent && nodes[i].parent == NO_SPAN;
	}
	return orphans;
}

/* Makes the earliest span of each cycle a root. Gives the number of cycles. */
static uint64_t break_cycles(const GArray *spans, SpanNode *nodes)
{
	const Span *all = (const Span *)spans->data;
	g_autofree uint32_t *walks = g_new0(uint32_t, spans->len);
	uint64_t cycles = 0;

	for (uint32_t first = 0; first < spans->len; first++) {
		uint32_t at = first;

		for (; at != NO_SPAN && !walks[at]; at = nodes[at].parent)
			walks[at] = first + 1;
		if (at == NO_SPAN || walks[at] != first + 1)
			continue;
		uint32_t earliest = at;
		for (uint32_t i = nodes[at].parent; i != at; i = nodes[i].parent)
			if (all[i].start_ns < all[earliest].start_ns)
				earliest = i;
		nodes[earliest].parent = NO_SPAN;
		cycles++;
	}
	return cycles;
}

static bool place(SpanTree *tree, SpanNode *nodes, uint32_t index)
{
	Profile *profile = tree->profile;
	Span *spans = (Span *)tree->spans->data, *span = &spans[index];
	SpanNode *node = &nodes[index];
	SpanNode parent = node->parent == NO_SPAN ? (SpanNode){ 0 } : nodes[node->parent];
	Function function = { .name = span->name ?: profile_add_string(profile, "[unnamed]") };
	Frame frame = { .function = profile_add_function(profile, function), .flags = FRAME_SPAN };

	if (node->parent != NO_SPAN)
		span->thread = spans[node->parent].thread;
	node->stack = profile_add_stack(profile, parent.stack, profile_add_frame(profile, frame));
	node->depth = parent.depth + 1;
	return node->depth <= MAX_SPAN_DEPTH;
}

static bool place_all(SpanTree *tree, SpanNode *nodes, GError **error)
{
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (uint32_t first = 0; first < tree->spans->len; first++) {
		g_array_set_size(path, 0);
		for (uint32_t at = first; at != NO_SPAN && !nodes[at].stack; at = nodes[at].parent)
			g_array_append_val(path, at);
		for (guint i = path->len; i-- > 0;)
			if (!place(tree, nodes, g_array_index(path, uint32_t, i)))
				return fail(error, ERROR_LIMIT,
				            "%s: spans nest deeper than the limit of %s; look for "
				            "spans that are never ended",
				            tree->input->name, format_count(MAX_SPAN_DEPTH).text);
	}
	return true;
}

bool span_tree_finish(SpanTree *tree, const GError *problem, GError **error)
{
	Profile *profile = tree->profile;

	if (tree->is_overfull)
		return fail(error, ERROR_LIMIT,
		            "%s has more spans than the limit of %s; split it into several inputs",
		            tree->input->name, format_count(MAX_SPANS).text);
	if (!remark_on_end(profile, problem, tree->spans->len, "spans", error))
		return false;
	remark_count(profile, tree->input, "copies of a span, left out",
	             sort_without_copies(tree->spans));

	g_autofree SpanNode *nodes = g_new0(SpanNode, tree->spans->len);
	remark_count(profile, tree->input, "spans whose parent is missing, shown as roots",
	             link_parents(tree->spans, nodes));
	remark_damage(
		profile, tree->input,
		"spans are their own ancestors; each cycle is kept from its earliest span; cycles",
		break_cycles(tree->spans, nodes));
	if (!place_all(tree, nodes, error))
		return false;
	span_times_observe(tree, nodes);
	return true;
}
