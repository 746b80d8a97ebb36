#include "converter/commands/top/ranking.h"

#include <string.h>

#include "converter/commands/top/origins.h"
#include "converter/transform/wait_frames.h"

#define NO_CALLER_NAME "[no caller]"

/* Groups get key 0, and each passes its name down. */
static void key_nodes(Ranking *ranking)
{
	const CallTree *tree = ranking->tree;
	CostNode *nodes = ranking->nodes = g_new0(CostNode, tree->nodes.count + 1);
	g_autofree const char **groups = g_new0(const char *, tree->nodes.count + 1);
	g_autofree Origin *origins = origins_list(tree);

	groups[0] = "";
	for (CallNodeId id = 1; id <= tree->nodes.count; id++) {
		const CallSite *site = call_tree_site(tree, id);
		CallNodeId parent = call_tree_node(tree, id).parent;

		nodes[id].parent = parent;
		groups[id] = site->is_group ? site->name.plain : groups[parent];
		Origin origin = origins[call_tree_node(tree, id).site];
		RowKey key = { groups[id], origin.place, origin.name, site->line ? site->file : "",
			       site->line };
		if (!site->is_group)
			nodes[id].key = interner_add(&ranking->keys, &key, NULL);
	}
}

Ranking *ranking_new(Profile *profile, ExportOptions export)
{
	Ranking *ranking = g_new0(Ranking, 1);

	export.inverted = false; /* self costs are those of the leaves already */
	if (export.grouping.kind == GROUP_DEFAULT)
		export.grouping.kind = GROUP_NONE;
	wait_frames_cut(profile);
	ranking->profile = profile;
	ranking->is_grouped = export.grouping.kind != GROUP_NONE;
	ranking->names = names_new(profile);
	ranking->tree = call_tree_new(profile, ranking->names, &export);
	interner_init(&ranking->keys, sizeof(RowKey));
	key_nodes(ranking);
	ranking_set_metric(ranking, export.metric);
	return ranking;
}

void ranking_free(Ranking *ranking)
{
	if (!ranking)
		return;
	g_free(ranking->nodes);
	interner_clear(&ranking->keys);
	call_tree_free(ranking->tree);
	names_free(ranking->names);
	g_free(ranking);
}

void ranking_set_metric(Ranking *ranking, MetricId metric)
{
	const CallTree *tree = ranking->tree;

	ranking->metric = metric;
	ranking->whole = 0;
	for (CallNodeId id = 0; id <= tree->nodes.count; id++)
		ranking->nodes[id].value = 0;
	for (SampleId sample = 1; sample <= tree->profile->samples.count; sample++) {
		int64_t value = profile_value(tree->profile, sample, metric);

		ranking->nodes[tree->sample_nodes[sample]].value += value;
		ranking->whole += magnitude(value);
	}
}

static int compare_rows(const void *left, const void *right, void *by_total)
{
	const Row *a = left, *b = right;
	int self = compare_magnitudes(a->cost.self, b->cost.self);
	int total = compare_magnitudes(a->cost.total, b->cost.total);

	if (self || total)
		return by_total ? total ?: self : self ?: total;
	return strcmp(a->key.name, b->key.name);
}

static const RowKey *key_of(const Ranking *ranking, uint32_t id)
{
	static const RowKey none = { "", "", NO_CALLER_NAME, "", 0 };

	return id ? interner_key(&ranking->keys, id) : &none;
}

static GArray *sort_costs(const Ranking *ranking, const Cost *costs, uint32_t first, bool by_total)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));

	for (uint32_t id = first; id <= ranking->keys.count; id++) {
		Row row = { *key_of(ranking, id), costs[id] };

		if (row.cost.self || row.cost.total)
			g_array_append_val(rows, row);
	}
	g_array_sort_with_data(rows, compare_rows, GINT_TO_POINTER(by_total));
	return rows;
}

GArray *ranking_list_functions(const Ranking *ranking, bool by_total)
{
	g_autofree Cost *costs =
		tree_costs(ranking->nodes, ranking->tree->nodes.count + 1, ranking->keys.count + 1);

	return sort_costs(ranking, costs, 1, by_total);
}

bool row_key_equal(const RowKey *a, const RowKey *b)
{
	return a->line == b->line && g_str_equal(a->name, b->name) &&
	       g_str_equal(a->module, b->module) && g_str_equal(a->group, b->group) &&
	       g_str_equal(a->file, b->file);
}

/* UINT32_MAX, which no node has, if it is not there. */
static uint32_t find_key(const Ranking *ranking, const RowKey *key)
{
	for (uint32_t id = 1; id <= ranking->keys.count; id++)
		if (row_key_equal(key_of(ranking, id), key))
			return id;
	return UINT32_MAX;
}

typedef struct {
	CallNodeId above; /* the nearest caller that is another function */
	bool is_in_path;  /* it is the path's first function, or is called by that */
	uint32_t caller;  /* then the key of the path's caller */
} Ancestry;

/* A sample counts once, for the innermost place where it has the path. */
GArray *ranking_list_callers(const Ranking *ranking, const RowKey *path, guint length,
                             bool by_total)
{
	const CostNode *nodes = ranking->nodes;
	g_autofree Ancestry *all = g_new0(Ancestry, ranking->tree->nodes.count + 1);
	g_autofree Cost *costs = g_new0(Cost, ranking->keys.count + 1);
	g_autofree uint32_t *keys = g_new(uint32_t, length);

	for (guint i = 0; i < length; i++)
		keys[i] = find_key(ranking, &path[i]);
	for (CallNodeId id = 1; id <= ranking->tree->nodes.count; id++) {
		CallNodeId parent = nodes[id].parent, at = id;
		guint matched = 0;

		all[id] = all[parent];
		if (nodes[id].key != nodes[parent].key)
			all[id].above = parent;
		for (; matched < length && nodes[at].key == keys[matched]; matched++)
			at = all[at].above;
		if (matched == length) {
			all[id].is_in_path = true;
			all[id].caller = nodes[at].key;
			costs[all[id].caller].self += nodes[id].value;
		}
		if (all[id].is_in_path)
			costs[all[id].caller].total += nodes[id].value;
	}
	return sort_costs(ranking, costs, 0, by_total);
}

bool row_is_callable(const Row *row)
{
	return !g_str_equal(row->key.name, NO_CALLER_NAME);
}

uint64_t ranking_truncated(const Ranking *ranking)
{
	const CallTree *tree = ranking->tree;
	g_autofree bool *is_cut = g_new0(bool, tree->nodes.count + 1);
	uint64_t sum = 0;

	for (CallNodeId id = 1; id <= tree->nodes.count; id++) {
		is_cut[id] = is_cut[ranking->nodes[id].parent] ||
		             call_tree_site(tree, id)->kind == SITE_TRUNCATED;
		sum += is_cut[id] ? magnitude(ranking->nodes[id].value) : 0;
	}
	return sum;
}
