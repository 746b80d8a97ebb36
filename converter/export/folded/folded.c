/* Folded stacks: "root;caller;leaf 42", sorted frame by frame. */
#include <inttypes.h>
#include <string.h>

#include "converter/export/exporter.h"
#include "converter/export/shared/call_tree.h"
#include "converter/profile/values.h"

/* A node that is still to be written. Siblings with the same text share a line. */
typedef struct {
	const char *text;
	size_t prefix_length; /* of its parent's line */
	CallNodeId node;
} Pending;

typedef struct {
	const CallTree *tree;
	CallChildren children;
	FunctionName *site_texts; /* by CallSiteId */
	int64_t *own_values;      /* by CallNodeId */
	GArray *pending;          /* of Pending; the next to write is last */
} Folder;

/* flamegraph.pl takes "worker 2 17" for a frame with two counts, before and after. */
static void join_trailing_number(char *text)
{
	char *space = strrchr(text, ' ');

	if (space && space[1 + strspn(space + 1, "0123456789.")] == '\0')
		*space = '_';
}

static const char *frame_text(Names *names, const CallSite *site, const char *name, bool annotate)
{
	static const char *const suffixes[SITE_KIND_COUNT] = {
		[SITE_KERNEL] = "_[k]", [SITE_JIT] = "_[j]", [SITE_INLINED] = "_[i]"
	};
	g_autofree char *label = call_site_label(site, name);

	join_trailing_number(g_strdelimit(label, ";", ':'));
	g_autofree char *text = g_strconcat(label, annotate ? suffixes[site->kind] : NULL, NULL);
	return names_add(names, text);
}

static FunctionName *spell_sites(const CallTree *tree, bool annotate)
{
	FunctionName *texts = g_new0(FunctionName, tree->sites.count + 1);

	for (CallSiteId id = 1; id <= tree->sites.count; id++) {
		const CallSite *site = interner_key(&tree->sites, id);

		texts[id].plain = frame_text(tree->names, site, site->name.plain, annotate);
		texts[id].distinct = frame_text(tree->names, site, site->name.distinct, annotate);
	}
	return texts;
}

static FunctionName texts_of(const Folder *folder, CallNodeId node)
{
	return folder->site_texts[call_tree_node(folder->tree, node).site];
}

static int compare_descending(const void *a, const void *b)
{
	return strcmp(((const Pending *)b)->text, ((const Pending *)a)->text);
}

/* Names stay plain except where that would put two functions on one line. */
static void sort_siblings(const Folder *folder, Pending *siblings, size_t count)
{
	bool renamed = false;

	qsort(siblings, count, sizeof *siblings, compare_descending);
	for (size_t from = 0, to; from < count; from = to) {
		const char *distinct = texts_of(folder, siblings[from].node).distinct;
		bool namesakes = false;

		for (to = from; to < count && siblings[to].text == siblings[from].text; to++)
			namesakes |= texts_of(folder, siblings[to].node).distinct != distinct;
		for (size_t i = from; namesakes && i < to; i++)
			siblings[i].text = texts_of(folder, siblings[i].node).distinct;
		renamed |= namesakes;
	}
	if (renamed)
		qsort(siblings, count, sizeof *siblings, compare_descending);
}

/* Replaces the pending nodes from `first` on by their children, and gives their own values' sum. */
static int64_t descend(Folder *folder, guint first, size_t prefix_length)
{
	GArray *pending = folder->pending;
	guint end = pending->len;
	int64_t value = 0;

	for (guint i = first; i < end; i++) {
		CallNodeId parent = g_array_index(pending, Pending, i).node;

		value += folder->own_values[parent];
		for (CallNodeId node = folder->children.first[parent]; node;
		     node = folder->children.next[node])
			g_array_append_vals(
				pending,
				&(Pending){ texts_of(folder, node).plain, prefix_length, node }, 1);
	}
	g_array_remove_range(pending, first, end - first);
	sort_siblings(folder, &g_array_index(pending, Pending, first), pending->len - first);
	return value;
}

static bool share_a_line(const Pending *a, const Pending *b)
{
	return a->text == b->text && a->prefix_length == b->prefix_length;
}

static void write_lines(Folder *folder, FILE *out)
{
	g_autoptr(GString) line = g_string_new(NULL);
	GArray *pending = folder->pending;

	g_array_append_vals(pending, &(Pending){ .node = 0 }, 1);
	descend(folder, 0, 0);
	while (pending->len) {
		guint first = pending->len - 1;
		Pending next = g_array_index(pending, Pending, first);

		while (first && share_a_line(&g_array_index(pending, Pending, first - 1), &next))
			first--;
		g_string_truncate(line, next.prefix_length);
		if (line->len)
			g_string_append_c(line, ';');
		g_string_append(line, next.text);

		int64_t value = descend(folder, first, line->len);
		if (value)
			fprintf(out, "%s %" PRId64 "\n", line->str, value);
	}
}

/* A line needs a frame, so samples with neither stack nor group get one. */
static int64_t *sum_own_values(CallTree *tree, MetricId metric)
{
	CallSite no_stack = call_tree_make_site(tree, NO_STACK_NAME, SITE_GROUP);
	CallNodeId stackless = call_tree_add(tree, 0, &no_stack);
	int64_t *values = call_tree_own_values(tree, metric);

	values[stackless] += values[0];
	return values;
}

static bool write_folded(const Profile *profile, const ExportOptions *options, FILE *out,
                         GError **error)
{
	if (!values_check_sums(profile, options->metric, error))
		return false;

	g_autoptr(Names) names = names_new(profile);
	g_autoptr(CallTree) tree = call_tree_new(profile, names, options);
	g_autofree int64_t *own_values = sum_own_values(tree, options->metric);
	g_autofree FunctionName *site_texts = spell_sites(tree, options->annotate);
	g_auto(CallChildren) children = call_tree_children(tree);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(Pending));

	write_lines(&(Folder){ tree, children, site_texts, own_values, pending }, out);
	return true;
}

const Exporter folded_exporter = {
	.name = "folded",
	.patterns = (const char *const[]){ "*.folded", "*.collapsed", NULL },
	.write = write_folded,
};
