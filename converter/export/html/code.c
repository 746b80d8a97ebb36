/* Writes the report's functions, sites and nodes. Their order spares the page all sorting. */
#include <string.h>

#include "converter/export/html/parts.h"
#include "converter/export/shared/flame.h"
#include "converter/runtime/runtimes.h"

typedef struct {
	CallSite site;
	CallSiteId id;
} Entry;

typedef struct {
	uint32_t name, distinct, module, file, line, shade, is_group, marks_waker, pruning;
} FunctionRow;

typedef struct {
	uint32_t function, kind, file, line, excerpt;
} SiteRow;

/* The root comes first, and what was pruned last. */
static int rank_of(const Entry *entry)
{
	return entry->id ? entry->site.kind == SITE_PRUNED : -1;
}

static int compare_functions(const Entry *left, const Entry *right)
{
	const CallSite *a = &left->site, *b = &right->site;

	return rank_of(left) - rank_of(right)
	               ?: strcmp(a->name.distinct, b->name.distinct)
	               ?: (int)a->is_group - (int)b->is_group
	               ?: strcmp(a->module, b->module) ?: strcmp(a->function_file, b->function_file);
}

static int compare_entries(const void *left, const void *right)
{
	const CallSite *a = &((const Entry *)left)->site, *b = &((const Entry *)right)->site;

	return compare_functions(left, right)
	               ?: (int)a->kind - (int)b->kind ?: (a->line > b->line) - (a->line < b->line);
}

static CallSiteId site_at(const ReportTree *tree, guint number)
{
	return call_tree_node(tree->pruned, g_array_index(tree->order, CallNodeId, number)).site;
}

static GArray *list_sites(const ReportTree *tree)
{
	const Interner *sites = &tree->pruned->sites;
	g_autofree bool *listed = g_new0(bool, sites->count + 1);
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
	Entry root = { call_tree_make_site(tree->pruned, FLAME_ROOT_NAME, SITE_GROUP), 0 };

	root.site.is_group = true;
	g_array_append_val(entries, root);
	for (guint number = 1; number < tree->order->len; number++) {
		CallSiteId id = site_at(tree, number);

		if (!listed[id])
			g_array_append_vals(
				entries, &(Entry){ *(const CallSite *)interner_key(sites, id), id },
				1);
		listed[id] = true;
	}
	g_array_sort(entries, compare_entries);
	return entries;
}

/* Adds the text to the list that is open, unless it is there. Gives its index. */
static uint32_t list_text(ReportWriter *writer, Interner *texts, const char *text)
{
	bool added;
	uint32_t id = interner_add(texts, &text, &added);

	if (added)
		report_put_text(writer, NULL, text);
	return id - 1;
}

static FunctionRow describe_function(ReportWriter *writer, Interner *texts, const CallSite *site)
{
	FunctionRow row = {
		.line = site->start_line,
		.shade = flame_shade(site),
		.is_group = site->is_group,
		.marks_waker = call_site_marks_waker(site),
	};

	row.name = list_text(writer, texts, site->name.plain);
	row.distinct = list_text(writer, texts, site->name.distinct);
	row.module = list_text(writer, texts, site->module);
	row.file = list_text(writer, texts, site->function_file);
	return row;
}

/* Writes rows of uint32_t fields, column by column. */
static void write_table(ReportWriter *writer, const char *count_key, GArray *rows)
{
	guint width = g_array_get_element_size(rows) / sizeof(uint32_t);

	json_put_double(writer->json, count_key, rows->len);
	for (guint column = 0; column < width; column++)
		for (size_t row = 0; row < rows->len; row++)
			report_add_number(writer,
			                  g_array_index(rows, uint32_t, row * width + column));
}

static void write_code(ReportWriter *writer, const ReportSource *source, const GArray *entries,
                       GHashTable *pruned_names)
{
	g_autoptr(GArray) first_sites = g_array_new(FALSE, FALSE, sizeof(CallSite));
	g_autoptr(GHashTable) listed_pruned = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(FunctionRow));
	g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(SiteRow));
	g_auto(Interner) texts;

	interner_init(&texts, sizeof(const char *));
	json_open_list(writer->json, "texts");
	for (guint i = 0; i < entries->len; i++) {
		const Entry *entry = &g_array_index(entries, Entry, i);

		if (!i || compare_functions(entry - 1, entry)) {
			FunctionRow function = describe_function(writer, &texts, &entry->site);
			void *name = (void *)entry->site.name.distinct;

			function.pruning =
				GPOINTER_TO_UINT(g_hash_table_lookup(pruned_names, name));
			if (function.pruning)
				g_hash_table_add(listed_pruned, name);
			g_array_append_val(functions, function);
			g_array_append_val(first_sites, entry->site);
		}
		SiteRow site = { functions->len - 1, entry->site.kind,
			         list_text(writer, &texts, entry->site.file), entry->site.line,
			         report_excerpt_of(source->excerpts, &entry->site) };
		g_array_append_val(sites, site);
	}
	json_close_list(writer->json);
	json_put_flag(writer->json, "lacksNames",
	              g_hash_table_size(listed_pruned) < g_hash_table_size(pruned_names));
	write_table(writer, "functionCount", functions);
	write_table(writer, "siteCount", sites);
	if (source->options->difference)
		report_write_verdicts(writer, source, first_sites);
}

static void write_chore_marks(ReportWriter *writer)
{
	json_open_list(writer->json, "choreMarks");
	for (size_t i = 0; i < known_runtime_count; i++)
		for (const Chore *chore = known_runtimes[i]->chores; chore && chore->kind; chore++)
			if (runtimes_chore_marked_by(chore->mark) == chore)
				report_put_text(writer, NULL, chore->mark);
	json_close_list(writer->json);
}

void report_write_tree(ReportWriter *writer, const ReportSource *source, const ReportTree *tree)
{
	g_autoptr(GArray) entries = list_sites(tree);
	g_autofree uint32_t *site_numbers = g_new(uint32_t, tree->pruned->sites.count + 1);

	json_open_list(writer->json, "kinds");
	for (SiteKind kind = 0; kind < SITE_KIND_COUNT; kind++)
		report_put_text(writer, NULL, flame_kind_name(kind));
	json_close_list(writer->json);
	write_chore_marks(writer);
	json_put_flag(writer->json, "lines", source->options->lines);
	json_put_flag(writer->json, "inverted", source->options->inverted);

	write_code(writer, source, entries, tree->pruned_names);
	for (guint i = 0; i < entries->len; i++)
		site_numbers[g_array_index(entries, Entry, i).id] = i;
	write_table(writer, "nodeCount", tree->climbs);
	for (guint number = 0; number < tree->order->len; number++)
		report_add_number(writer, site_numbers[site_at(tree, number)]);
}
