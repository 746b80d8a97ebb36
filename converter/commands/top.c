#include <string.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "converter/commands/shared/pipeline.h"
#include "converter/export/shared/call_tree.h"
#include "converter/profile/tree_costs.h"
#include "converter/profile/values.h"
#include "converter/profile/verdict.h"
#include "converter/wording/amounts.h"

enum { ROWS_ON_A_TERMINAL = 30, NARROWEST_AMOUNT = 11, WIDEST_COLUMN = 32 };

typedef struct {
	guint64 limit; /* 0 for none */
	bool by_total;
} TableOptions;

/* A function is one row, whether it was called or inlined. Texts belong to the tree's Names. */
typedef struct {
	const char *group;
	const char *module;
	const char *name;
	const char *file;
	uint64_t line;
} RowKey;

typedef struct {
	RowKey key;
	Cost cost;
} Row;

/* Groups get key 0, and each passes its name down. */
static CostNode *key_nodes(const CallTree *tree, MetricId metric, Interner *keys)
{
	CostNode *nodes = g_new0(CostNode, tree->nodes.count + 1);
	g_autofree const char **groups = g_new0(const char *, tree->nodes.count + 1);

	groups[0] = "";
	for (CallNodeId id = 1; id <= tree->nodes.count; id++) {
		const CallSite *site = call_tree_site(tree, id);
		CallNodeId parent = call_tree_node(tree, id).parent;

		nodes[id].parent = parent;
		groups[id] = site->is_group ? site->name.plain : groups[parent];
		RowKey key = { groups[id], site->module, site->name.distinct,
			       site->line ? site->file : "", site->line };
		if (!site->is_group)
			nodes[id].key = interner_add(keys, &key, NULL);
	}
	for (SampleId sample = 1; sample <= tree->profile->samples.count; sample++)
		nodes[tree->sample_nodes[sample]].value +=
			profile_value(tree->profile, sample, metric);
	return nodes;
}

static uint64_t magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static int compare_magnitudes(int64_t a, int64_t b)
{
	return (magnitude(a) < magnitude(b)) - (magnitude(a) > magnitude(b));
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

static GArray *rank_functions(const CallTree *tree, MetricId metric, bool by_total)
{
	g_auto(Interner) keys;
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));

	interner_init(&keys, sizeof(RowKey));
	g_autofree CostNode *nodes = key_nodes(tree, metric, &keys);
	g_autofree Cost *costs = tree_costs(nodes, tree->nodes.count + 1, keys.count + 1);
	for (uint32_t id = 1; id <= keys.count; id++) {
		Row row = { *(const RowKey *)interner_key(&keys, id), costs[id] };

		if (row.cost.self || row.cost.total)
			g_array_append_val(rows, row);
	}
	g_array_sort_with_data(rows, compare_rows, GINT_TO_POINTER(by_total));
	return rows;
}

static ShortText format_cost(const Profile *profile, int64_t value)
{
	return format_amount(profile, profile->default_metric, value);
}

static void print_cost(const Profile *profile, int64_t value, uint64_t whole, int width)
{
	ShortText amount = format_cost(profile, value);

	printf("%*s %6s  ", text_field_width(amount.text, width), amount.text,
	       format_share(magnitude(value), whole).text);
}

static void print_name(const char *name, int width)
{
	const char *text = *name ? name : "-";

	printf("%-*s  ", text_field_width(text, width), text);
}

static int widen(int width, const char *text)
{
	return MAX(width, MIN(text_columns(text), WIDEST_COLUMN));
}

static void print_table(const Profile *profile, const Row *rows, guint count, bool grouped)
{
	int group_width = widen(0, "GROUP"), module_width = widen(0, "MODULE");
	int amount_width = NARROWEST_AMOUNT;
	uint64_t whole = 0;

	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		whole += magnitude(profile_value(profile, sample, profile->default_metric));
	for (guint i = 0; i < count; i++) {
		amount_width = widen(amount_width, format_cost(profile, rows[i].cost.self).text);
		amount_width = widen(amount_width, format_cost(profile, rows[i].cost.total).text);
		group_width = widen(group_width, rows[i].key.group);
		module_width = widen(module_width, rows[i].key.module);
	}
	printf("%*s %6s  %*s %6s  ", amount_width, "SELF", "SELF%", amount_width, "TOTAL",
	       "TOTAL%");
	if (grouped)
		printf("%-*s  ", group_width, "GROUP");
	printf("%-*s  FUNCTION\n", module_width, "MODULE");
	for (guint i = 0; i < count; i++) {
		const Row *row = &rows[i];
		CallSite site = { .file = row->key.file, .line = row->key.line };
		g_autofree char *label = call_site_label(&site, row->key.name);

		print_cost(profile, row->cost.self, whole, amount_width);
		print_cost(profile, row->cost.total, whole, amount_width);
		if (grouped)
			print_name(row->key.group, group_width);
		print_name(row->key.module, module_width);
		puts(label);
	}
}

static bool print_top(const Profile *profile, ExportOptions export, const TableOptions *table,
                      GError **error)
{
	export.inverted = false; /* self costs are those of the leaves already */
	if (export.grouping.kind == GROUP_DEFAULT)
		export.grouping.kind = GROUP_NONE;

	g_autoptr(Names) names = names_new(profile);
	g_autoptr(CallTree) tree = call_tree_new(profile, names, &export);
	g_autoptr(GArray) rows = rank_functions(tree, export.metric, table->by_total);
	guint shown = table->limit ? MIN(table->limit, rows->len) : rows->len;

	print_table(profile, (const Row *)rows->data, shown, export.grouping.kind != GROUP_NONE);
	if (!flush_standard_output(error))
		return false;
	if (shown < rows->len)
		log_line("%s of %s rows %s shown; -n 0 shows all", format_count(shown).text,
		         format_count(rows->len).text, shown == 1 ? "is" : "are");
	return true;
}

static bool parse_table_options(const char *limit, const char *sort, TableOptions *table,
                                GError **error)
{
	*table = (TableOptions){
		.limit = isatty(STDOUT_FILENO) ? ROWS_ON_A_TERMINAL : 0,
		.by_total = g_strcmp0(sort, "total") == 0,
	};
	if (limit && !g_ascii_string_to_unsigned(limit, 10, 0, G_MAXUINT, &table->limit, NULL))
		return fail(error, ERROR_USAGE, "-n: '%s' is not a number of rows", limit);
	if (sort && !table->by_total && !g_str_equal(sort, "self"))
		return fail(error, ERROR_USAGE, "--sort: '%s' is no column; write self or total",
		            sort);
	return true;
}

static bool run_top(Invocation *call, GError **error)
{
	g_auto(ProfileOptions) options = { 0 };
	g_autofree char *limit = NULL;
	g_autofree char *sort = NULL;
	TableOptions table;
	const Option rows[] = {
		{ NULL, 'n', "limit", "ROWS", "0 for all (default: 30 on a terminal, else all)",
		  .value = &limit },
		{ NULL, 0, "sort", "self|total", "the column to rank by (default: self)",
		  .value = &sort },
	};

	invocation_add(call, rows, G_N_ELEMENTS(rows));
	profile_options_add_selection(&options, call);
	profile_options_add(&options, call);
	if (!invocation_parse_inputs(call, G_MAXUINT, error) ||
	    !profile_options_check(&options, error) ||
	    !parse_table_options(limit, sort, &table, error))
		return false;

	g_autoptr(Profile) profile = pipeline_load(call->operands, &options, error);
	if (!profile || !values_check_sums(profile, profile->default_metric, error) ||
	    !print_top(profile, profile_options_for_export(&options, profile), &table, error))
		return false;
	call->status = verdict_announce(profile, options.strict);
	return true;
}

const Verb top_verb = {
	.name = "top",
	.summary = "List the functions that cost the most",
	.synopsis = "INPUT... [options]",
	.details =
		"SELF is spent in the function itself, and TOTAL in it or its callees. A sample\n"
		"counts once towards a total, however deep the recursion.\n"
		"\nExamples:\n"
		"  stacktap top app.stk\n"
		"  stacktap top app.stk --metric cpu --sort total -n 10\n"
		"  stacktap top app.stk --lines --group-by thread\n",
	.run = run_top,
};
