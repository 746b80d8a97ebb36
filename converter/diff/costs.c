#include "converter/diff/costs.h"

#include <math.h>

#include "converter/export/names.h"

/* A row is what `top` lists as one function. */
static void assign_rows(DiffCosts *costs, const Profile *profile, const GArray *wander)
{
	g_autoptr(Names) names = names_new(profile);
	g_autofree uint32_t *rows = g_new0(uint32_t, profile->functions.count + 1);
	g_auto(Interner) keys;

	interner_init(&keys, 2 * sizeof(char *));
	for (StackId id = 1; id <= profile->stacks.count; id++) {
		StackNode node = profile_stack(profile, id);
		FunctionId function = profile_frame(profile, node.frame).function;

		if (!rows[function] && names->functions[function].plain) {
			const char *module = profile_module_name(
				profile, profile_function(profile, function).module);
			const char *key[] = { names->functions[function].distinct,
				              names_add(names, module) };

			rows[function] = interner_add(&keys, key, NULL);
			costs->functions[rows[function]] = function;
			costs->wander[rows[function]] =
				fmax(costs->wander[rows[function]],
			             sqrt(g_array_index(wander, double, function)));
		}
		costs->nodes[id] = (CostNode){ .parent = node.parent, .key = rows[function] };
	}
	costs->row_count = keys.count;
}

static Cost *add_up(DiffCosts *costs, const Profile *profile, MetricId metric)
{
	for (uint32_t id = 0; id < costs->node_count; id++)
		costs->nodes[id].value = 0;
	for (SampleId id = 1; id <= profile->samples.count; id++)
		costs->nodes[profile_sample(profile, id).stack].value +=
			profile_value(profile, id, metric);

	Cost *sums = tree_costs(costs->nodes, costs->node_count, costs->row_count + 1);
	sums[0].self += costs->nodes[0].value;
	return sums;
}

DiffCosts *diff_costs_new(const Profile *profile, const GArray *wander,
                          const Difference *difference)
{
	DiffCosts *costs = g_new0(DiffCosts, 1);

	costs->node_count = profile->stacks.count + 1;
	costs->nodes = g_new0(CostNode, costs->node_count);
	costs->functions = g_new0(FunctionId, profile->functions.count + 1);
	costs->wander = g_new0(double, profile->functions.count + 1);
	assign_rows(costs, profile, wander);
	costs->before =
		add_up(costs, profile, difference_before_metric(difference, difference->shown));
	costs->after = add_up(costs, profile, difference->shown);
	return costs;
}

void diff_costs_free(DiffCosts *costs)
{
	if (!costs)
		return;
	g_free(costs->functions);
	g_free(costs->before);
	g_free(costs->after);
	g_free(costs->wander);
	g_free(costs->nodes);
	g_free(costs);
}

Cost *diff_costs_weighted(const DiffCosts *costs, const double *weights)
{
	g_autofree CostNode *nodes = g_memdup2(costs->nodes, costs->node_count * sizeof *nodes);

	for (uint32_t id = 0; id < costs->node_count; id++)
		if (weights[nodes[id].key] < 1)
			nodes[id].value = llround((double)nodes[id].value * weights[nodes[id].key]);
	return tree_costs(nodes, costs->node_count, costs->row_count + 1);
}
