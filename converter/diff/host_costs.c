/* A host's costs are added up over the nodes that it has, so time follows samples, not hosts. */
#include "converter/diff/host_costs.h"

#include <math.h>

/* A row is kept if it has this share of the fleet, or of one host. */
#define SHARE_OF_FLEET 0.001
#define SHARE_OF_HOST 0.05

/* One host on one side. */
typedef struct {
	const Study *study;
	Side side;
	SampleId *first_samples; /* by host */
	SampleId *next_samples;  /* by SampleId: the same host's next */
	double *totals;          /* by node */
	GArray *nodes;           /* those with a total, callers first */
	double (*rows)[PART_COUNT];
} Tally;

static void tally_init(Tally *tally, const Study *study, Side side)
{
	const Profile *profile = study->sides[side].profile;

	*tally = (Tally){ study,
		          side,
		          g_new0(SampleId, study->roster->hosts->len),
		          g_new0(SampleId, profile->samples.count + 1),
		          g_new0(double, study->tree->node_count),
		          g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		          g_malloc0_n(study->tree->row_count, sizeof *tally->rows) };
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		uint32_t host = study_host(study, side, id);

		if (host == NO_HOST || !profile_value(profile, id, study->sides[side].metric))
			continue;
		tally->next_samples[id] = tally->first_samples[host];
		tally->first_samples[host] = id;
	}
}

static void tally_clear(Tally *tally)
{
	g_free(tally->first_samples);
	g_free(tally->next_samples);
	g_free(tally->totals);
	g_array_unref(tally->nodes);
	g_free(tally->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tally, tally_clear)

/* Lists the node and those of its callers that are new. The least total marks them as listed. */
static void list_path(Tally *tally, uint32_t node)
{
	guint first = tally->nodes->len;

	for (; node && tally->totals[node] == 0;
	     node = diff_tree_node(tally->study->tree, node).parent) {
		tally->totals[node] = G_MINDOUBLE;
		g_array_append_val(tally->nodes, node);
	}
	uint32_t *nodes = (uint32_t *)tally->nodes->data;

	for (guint low = first, high = tally->nodes->len; low + 1 < high; low++, high--) {
		uint32_t callee = nodes[low];

		nodes[low] = nodes[high - 1];
		nodes[high - 1] = callee;
	}
}

static uint32_t listed_row(const Tally *tally, guint index)
{
	return diff_tree_node(tally->study->tree, g_array_index(tally->nodes, uint32_t, index)).row;
}

static void tally_host(Tally *tally, uint32_t host)
{
	const StudySide *from = &tally->study->sides[tally->side];
	const DiffTree *tree = tally->study->tree;

	for (guint i = 0; i < tally->nodes->len; i++)
		memset(tally->rows[listed_row(tally, i)], 0, sizeof *tally->rows);
	g_array_set_size(tally->nodes, 0);
	for (SampleId id = tally->first_samples[host]; id; id = tally->next_samples[id]) {
		uint32_t node = study_node(tally->study, tally->side, id);
		double value = (double)profile_value(from->profile, id, from->metric);

		list_path(tally, node);
		tally->totals[node] += value;
		tally->rows[diff_tree_node(tree, node).row][PART_SELF] += value;
	}
	for (guint i = tally->nodes->len; i-- > 0;) {
		uint32_t id = g_array_index(tally->nodes, uint32_t, i);
		DiffNode node = diff_tree_node(tree, id);

		tally->totals[node.parent] += tally->totals[id];
		if (tree->is_outermost[id])
			tally->rows[node.row][PART_TOTAL] += tally->totals[id];
		tally->totals[id] = 0;
	}
	tally->rows[0][PART_TOTAL] = tally->totals[0];
	tally->totals[0] = 0;
}

static void keep_row(HostCosts *costs, const Study *study, uint32_t row)
{
	if (!costs->rows[row])
		costs->rows[row] = g_new0(HostCost, study->roster->hosts->len);
}

static void keep_large_rows(HostCosts *costs, const Tally *tally, G_GNUC_UNUSED uint32_t host)
{
	for (guint i = 0; i < tally->nodes->len; i++)
		if (tally->rows[listed_row(tally, i)][PART_TOTAL] >=
		    SHARE_OF_HOST * tally->rows[0][PART_TOTAL])
			keep_row(costs, tally->study, listed_row(tally, i));
}

static void store_rows(HostCosts *costs, const Tally *tally, uint32_t host)
{
	for (guint i = 0; i <= tally->nodes->len; i++) {
		uint32_t row = i ? listed_row(tally, i - 1) : 0;

		for (Part part = PART_SELF; part < PART_COUNT && costs->rows[row]; part++)
			costs->rows[row][host].of[part][tally->side] =
				(float)tally->rows[row][part];
	}
}

static void visit_hosts(HostCosts *costs, const Study *study,
                        void (*visit)(HostCosts *costs, const Tally *tally, uint32_t host))
{
	for (Side side = BEFORE; side < SIDE_COUNT; side++) {
		g_auto(Tally) tally;

		tally_init(&tally, study, side);
		for (uint32_t host = 0; host < study->roster->hosts->len; host++) {
			tally_host(&tally, host);
			visit(costs, &tally, host);
		}
	}
}

HostCosts *host_costs_new(const Study *study)
{
	HostCosts *costs = g_new(HostCosts, 1);
	Pair whole = study_whole(study);
	double least =
		SHARE_OF_FLEET * (fmin(whole.of[BEFORE], whole.of[AFTER]) ?: pair_sum(whole));

	*costs = (HostCosts){ study->tree->row_count, g_new0(HostCost *, study->tree->row_count) };
	for (uint32_t row = 0; row < costs->row_count; row++) {
		Pair cost = study->costs[row].parts[PART_TOTAL];

		if (fmax(cost.of[BEFORE], cost.of[AFTER]) >= least)
			keep_row(costs, study, row);
	}
	visit_hosts(costs, study, keep_large_rows);
	visit_hosts(costs, study, store_rows);
	return costs;
}

void host_costs_free(HostCosts *costs)
{
	if (!costs)
		return;
	for (uint32_t row = 0; row < costs->row_count; row++)
		g_free(costs->rows[row]);
	g_free(costs->rows);
	g_free(costs);
}

bool *host_costs_find_peers(const HostCosts *costs, const Roster *roster, uint32_t row)
{
	guint count = roster->hosts->len;
	g_autofree bool *kinds = g_new0(bool, count);
	bool *peers = g_new(bool, count), has_peer[SIDE_COUNT] = { false };

	for (guint i = 0; i < count; i++)
		for (Side side = BEFORE; side < SIDE_COUNT; side++)
			kinds[roster_host(roster, i)->kind] |=
				costs->rows[row][i].of[PART_TOTAL][side] > 0;
	for (guint i = 0; i < count; i++) {
		peers[i] = kinds[roster_host(roster, i)->kind];
		for (Side side = BEFORE; side < SIDE_COUNT; side++)
			has_peer[side] |=
				peers[i] && host_is_compared(roster_host(roster, i), side);
	}
	if (!row || !has_peer[BEFORE] || !has_peer[AFTER])
		memset(peers, true, count);
	return peers;
}
