/* The callgrind format, for KCachegrind and callgrind_annotate. */
#include <inttypes.h>
#include <string.h>

#include "common/base/clock.h"
#include "converter/export/callgrind/call_counts.h"
#include "converter/export/exporter.h"
#include "converter/profile/values.h"

#define UNKNOWN_NAME "???"

typedef struct {
	MetricId metric;
	char *name;
	int64_t *costs; /* by graph entry */
	int64_t total;
} Event;

typedef struct {
	FILE *out;
	const CallGraph *graph;
	GArray *events;               /* of Event */
	const int64_t *sample_counts; /* by graph entry; NULL if the profile has none */
	int64_t *call_counts;         /* likewise; its event owns it */
	/* The numbers that stand for names after their first use. */
	GHashTable *objects;
	GHashTable *files;
	GHashTable *functions;
	uint32_t function; /* the current one */
	const char *file;
} Writer;

/* Carries each remainder on to the next value, so that the sum is rounded only once. */
static void round_to_microseconds(int64_t *values, size_t count)
{
	int64_t carry = NS_PER_US / 2;

	for (size_t i = 0; i < count; i++) {
		carry += values[i] % NS_PER_US;
		values[i] = values[i] / NS_PER_US + carry / NS_PER_US;
		carry %= NS_PER_US;
	}
}

/* One word, which no earlier event has. */
static char *name_event(const Profile *profile, MetricId metric, const GArray *events)
{
	const char *own_name = profile_metric_name(profile, metric);
	GString *name = g_string_new(g_ascii_isalpha(*own_name) ? "" : "event");

	for (const char *at = own_name; *at; at++)
		g_string_append_c(name, g_ascii_isalnum(*at) ? *at : '_');
	if (values_are_nanoseconds(profile, metric))
		g_string_append(name, "_us");
	for (guint i = 0; i < events->len; i++)
		if (g_str_equal(g_array_index(events, Event, i).name, name->str))
			g_string_append_printf(name, "_%u", events->len + 1);
	return g_string_free(name, FALSE);
}

static void add_event(Writer *writer, MetricId metric)
{
	const CallTree *tree = writer->graph->tree;
	g_autofree int64_t *values = call_tree_own_values(tree, metric);
	Event event = { .metric = metric,
		        .name = name_event(tree->profile, metric, writer->events) };

	if (values_are_nanoseconds(tree->profile, metric))
		round_to_microseconds(values, tree->nodes.count + 1);
	if (metric == profile_role_metric(tree->profile, METRIC_CALLS)) {
		event.costs = writer->call_counts;
		event.total = profile_total(tree->profile, metric);
	} else {
		event.costs = call_graph_costs(writer->graph, values);
		event.total = values[0];
	}
	g_array_append_val(writer->events, event);
	if (metric == profile_role_metric(tree->profile, METRIC_SAMPLES))
		writer->sample_counts = event.costs;
}

static void clear_event(void *event)
{
	g_free(((Event *)event)->name);
	g_free(((Event *)event)->costs);
}

static void write_totals(const Writer *writer, const char *key)
{
	fputs(key, writer->out);
	for (guint i = 0; i < writer->events->len; i++)
		fprintf(writer->out, " %" PRId64, g_array_index(writer->events, Event, i).total);
	fputc('\n', writer->out);
}

static void write_header(const Writer *writer)
{
	const Profile *profile = writer->graph->tree->profile;
	Names *names = writer->graph->tree->names;
	FILE *out = writer->out;

	fputs("# callgrind format\nversion: 1\ncreator: stacktap " STACKTAP_VERSION "\n", out);
	if (profile->name)
		fprintf(out, "cmd: %s\n", names_add(names, profile_string(profile, profile->name)));
	fputs(writer->call_counts ? "desc: Calls: calls= holds real numbers of calls; an edge that "
	                            "was not counted has 1\n"
	      : writer->sample_counts
	              ? "desc: Calls: calls= holds sample counts, not numbers of calls\n"
	              : "desc: Calls: calls= is always 1, because the input has no sample counts\n",
	      out);
	fputs("desc: Recursion: a direct one is one frame; f'2 is f entered again through others\n"
	      "positions: line\n",
	      out);

	g_autoptr(GString) list = g_string_new("events:");
	for (guint i = 0; i < writer->events->len; i++) {
		const Event *event = &g_array_index(writer->events, Event, i);
		const Metric *metric = profile_metric(profile, event->metric);
		const char *unit = values_are_nanoseconds(profile, event->metric)
		                           ? "microseconds"
		                           : profile_string(profile, metric->unit);

		fprintf(out, "event: %s : %s (%s)\n", event->name,
		        names_add(names, profile_string(profile, metric->name)),
		        names_add(names, unit));
		g_string_append_printf(list, " %s", event->name);
	}
	fprintf(out, "%s\n", list->str);
	write_totals(writer, "summary:");
}

/* Writes "key=(number)", and is true if the name has to follow. */
static bool write_number(const Writer *writer, const char *key, GHashTable *numbers, const void *id)
{
	guint known = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, id));
	guint number = known ?: g_hash_table_size(numbers) + 1;

	g_hash_table_insert(numbers, (void *)id, GUINT_TO_POINTER(number));
	fprintf(writer->out, "%s=(%u)%c", key, number, known ? '\n' : ' ');
	return !known;
}

/* A blank name would read as none, and so as a use of a number that was never defined. */
static const char *visible(const char *name)
{
	return name[strspn(name, " ")] ? name : UNKNOWN_NAME;
}

static void write_file(const Writer *writer, const char *key, const char *file)
{
	if (write_number(writer, key, writer->files, file))
		fprintf(writer->out, "%s\n", visible(file));
}

/* KCachegrind knows an object by what follows its last slash, and a group's name may have one. */
static void write_object(const Writer *writer, const char *key, const char *object)
{
	if (write_number(writer, key, writer->objects, object)) {
		g_autofree char *name = g_strdelimit(g_strdup(object), "/", '|');

		fprintf(writer->out, "%s\n", visible(name));
	}
}

static void write_function(const Writer *writer, const char *key, uint32_t id)
{
	const GraphFunction *function = call_graph_function(writer->graph, id);

	if (!write_number(writer, key, writer->functions, GUINT_TO_POINTER(id)))
		return;
	fputs(visible(function->name), writer->out);
	if (function->visit > 1)
		fprintf(writer->out, "'%u", function->visit);
	fputc('\n', writer->out);
}

static void move_to(Writer *writer, const GraphEntry *entry)
{
	const GraphFunction *function = call_graph_function(writer->graph, entry->function);

	if (entry->function != writer->function) {
		fputc('\n', writer->out);
		write_object(writer, "ob", function->object);
		write_file(writer, "fl", function->file);
		write_function(writer, "fn", entry->function);
		writer->function = entry->function;
		writer->file = function->file;
	}
	if (entry->file != writer->file)
		write_file(writer, entry->file == function->file ? "fe" : "fi", entry->file);
	writer->file = entry->file;
}

static void write_call(const Writer *writer, uint32_t id)
{
	const GraphEntry *entry = call_graph_entry(writer->graph, id);
	const GraphFunction *caller = call_graph_function(writer->graph, entry->function);
	const GraphFunction *callee = call_graph_function(writer->graph, entry->callee);
	const int64_t *counts = writer->call_counts ?: writer->sample_counts;

	if (callee->object != caller->object)
		write_object(writer, "cob", callee->object);
	if (callee->file != writer->file || callee->file != caller->file)
		write_file(writer, "cfi", callee->file);
	write_function(writer, "cfn", entry->callee);
	/* After calls=0, callgrind_annotate takes the cost for the caller's own. */
	fprintf(writer->out, "calls=%" PRId64 " %u\n", counts ? MAX(counts[id], 1) : 1,
	        callee->start_line);
}

static void write_entry(Writer *writer, uint32_t id)
{
	const GraphEntry *entry = call_graph_entry(writer->graph, id);

	move_to(writer, entry);
	if (entry->callee)
		write_call(writer, id);
	fprintf(writer->out, "%u", entry->line);
	for (guint i = 0; i < writer->events->len; i++)
		fprintf(writer->out, " %" PRId64,
		        g_array_index(writer->events, Event, i).costs[id]);
	fputc('\n', writer->out);
}

static bool has_cost(const Writer *writer, uint32_t id)
{
	for (guint i = 0; i < writer->events->len; i++)
		if (g_array_index(writer->events, Event, i).costs[id])
			return true;
	return false;
}

static int compare_entries(const void *left, const void *right, void *graph)
{
	const GraphEntry *a = call_graph_entry(graph, *(const uint32_t *)left);
	const GraphEntry *b = call_graph_entry(graph, *(const uint32_t *)right);

	if (a->function != b->function)
		return a->function < b->function ? -1 : 1;
	if (a->file != b->file)
		return strcmp(a->file, b->file);
	return (a->line > b->line) - (a->line < b->line);
}

static void write_entries(Writer *writer)
{
	g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (uint32_t id = 1; id <= writer->graph->entries.count; id++)
		if (has_cost(writer, id))
			g_array_append_val(order, id);
	g_array_sort_with_data(order, compare_entries, (void *)writer->graph);
	for (guint i = 0; i < order->len; i++)
		write_entry(writer, g_array_index(order, uint32_t, i));
}

static bool write_callgrind(const Profile *profile, const ExportOptions *options, FILE *out,
                            GError **error)
{
	for (MetricId metric = 0; metric < profile->metrics->len; metric++)
		if (!values_check_costs(profile, metric, "callgrind", error))
			return false;

	ExportOptions shape = { .grouping = options->grouping, .lines = true };
	if (shape.grouping.kind == GROUP_DEFAULT)
		shape.grouping.kind = GROUP_NONE;
	g_autoptr(Names) names = names_new(profile);
	g_autoptr(CallTree) tree = call_tree_new(profile, names, &shape);
	g_autoptr(CallGraph) graph = call_graph_new(tree);
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(Event));
	g_autoptr(GHashTable) objects = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	Writer writer = {
		out, graph, events, .objects = objects, .files = files, .functions = functions
	};

	MetricId calls = profile_role_metric(profile, METRIC_CALLS);
	if (calls != NO_METRIC)
		writer.call_counts = call_counts_add(graph, calls);

	/* Readers show the first event. */
	g_array_set_clear_func(events, clear_event);
	add_event(&writer, options->metric);
	for (MetricId metric = 0; metric < profile->metrics->len; metric++)
		if (metric != options->metric)
			add_event(&writer, metric);

	write_header(&writer);
	write_entries(&writer);
	write_totals(&writer, "\ntotals:");
	return true;
}

const Exporter callgrind_exporter = {
	.name = "callgrind",
	.patterns =
		(const char *const[]){ "callgrind.out.*", "callgrind.out", "*.callgrind", NULL },
	.write = write_callgrind,
};
