/* Fits a profile into a report: tries it in less and less detail, and says what was given up. */
#include <string.h>

#include "common/base/error.h"
#include "converter/export/html/parts.h"
#include "converter/profile/values.h"
#include "converter/streams/gzip_stream.h"
#include "converter/wording/amounts.h"

enum {
	MB = 1000 * 1000,
	MAX_COMPRESSED_BYTES = 7300 * 1000, /* 9.8 MB in base64 */
};

/* What all samples weigh together in each column. */
#define COLUMN_WEIGHT 0x1p40

static const ReportLimits levels[] = {
	/* tree_bytes, leaf_bytes, threads, slices, stalls, spikes, label_values */
	{ 8 * MB, 8 * MB, 2000, 400000, 500, 1000, 5000 },
	{ 8 * MB, 8 * MB, 2000, 40000, 500, 1000, 5000 },
	{ 8 * MB, 8 * MB, 2000, 1000, 500, 200, 5000 },
	{ 3 * MB, 6 * MB, 2000, 250, 200, 50, 2000 },
	{ 1 * MB, 4 * MB, 500, 100, 50, 20, 1000 },
	{ MB / 5, 2 * MB, 100, 50, 20, 10, 1000 },
	{ MB / 5, 2 * MB, 20, 10, 20, 0, 1000 },
	{ MB / 5, 2 * MB, 100, 50, 20, 10, 100 },
	{ MB / 5, 0, 20, 20, 10, 0, 20 },
	{ MB / 50, 0, 0, 0, 0, 0, 0 },
};

static MetricId listed_metric_count(const ReportSource *source)
{
	const Difference *difference = source->options->difference;

	return difference ? difference->metric_count : source->profile->metrics->len;
}

/* The index of the metric's column, or -1. */
static int column_of(const ReportSource *source, MetricId metric)
{
	for (guint column = 0; column < source->columns->len; column++)
		if (g_array_index(source->columns, MetricId, column) == metric)
			return (int)column;
	return -1;
}

/* An agent declares some that only certain targets have, such as the waits of tasks. */
static bool is_unused(const ReportSource *source, MetricId id)
{
	const Metric *metric = profile_metric(source->profile, id);

	return !source->options->difference && metric->is_declared && !metric_has_values(metric);
}

/* A metric that a graph cannot show is left out, unless it was asked for. */
static bool choose_columns(ReportSource *source, GError **error)
{
	const Difference *difference = source->options->difference;

	for (MetricId id = 0; id < listed_metric_count(source); id++) {
		MetricId sides[] = { id,
			             difference ? difference_before_metric(difference, id) : id };
		GError **reported = id == source->options->metric ? error : NULL;

		if (id != source->options->metric && is_unused(source, id))
			continue;
		if (values_check_costs(source->profile, sides[0], "a report", reported) &&
		    values_check_costs(source->profile, sides[1], "a report", reported))
			g_array_append_vals(source->columns, sides, difference ? 2 : 1);
		else if (id == source->options->metric)
			return false;
	}
	return true;
}

/* Each column counts the same, so that pruning spares what is large in any metric. */
static void weigh_samples(ReportSource *source)
{
	const Profile *profile = source->profile;

	for (guint column = 0; column < source->columns->len; column++) {
		MetricId metric = g_array_index(source->columns, MetricId, column);
		double scale = COLUMN_WEIGHT / (double)(profile_total(profile, metric) ?: 1);

		for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
			int64_t value = profile_value(profile, sample, metric);

			source->weights[sample] += value ? (int64_t)((double)value * scale) + 1 : 0;
		}
	}
}

/* A new array by column. */
static bool *find_lumped(const ReportSource *source)
{
	bool *is_lumped = g_new0(bool, source->columns->len);

	for (guint column = 0; column < source->columns->len; column++) {
		MetricId id = g_array_index(source->columns, MetricId, column);

		is_lumped[column] = profile_metric(source->profile, id)->role == METRIC_PLAIN &&
		                    waits_metric(source->profile, id) == id;
	}
	return is_lumped;
}

static void write_unit(ReportWriter *writer, const Profile *profile, MetricId id)
{
	AmountUnit unit = amount_unit(profile, id);
	g_autofree char *singular = amount_singular(profile, id);

	if (unit.kind == AMOUNT_COUNT) {
		report_put_text(writer, "unit", amount_noun(profile, id));
		report_put_text(writer, "one", singular);
	} else {
		report_put_text(writer, "unit", unit.kind == AMOUNT_TIME ? "ns" : "bytes");
		json_put_double(writer->json, "factor", unit.factor);
	}
}

static void write_metric(ReportWriter *writer, const ReportSource *source, MetricId id)
{
	const Profile *profile = source->profile;
	const Difference *difference = source->options->difference;
	const char *name = profile_metric_name(profile, id);
	int waiting = column_of(source, waits_metric(profile, id));

	json_open_object(writer->json, NULL);
	if (profile_find_metric(profile, name) == id)
		report_put_text(writer, "name", name);
	else
		report_put_format(writer, "name", "%s (%s)", name, amount_noun(profile, id));
	write_unit(writer, profile, id);
	json_put_flag(writer->json, "isDefault", id == source->options->metric);
	if (profile_metric(profile, id)->role == METRIC_SAMPLES)
		json_put_flag(writer->json, "countsSamples", true);
	json_put_flag(writer->json, "isCpu", profile_metric(profile, id)->role == METRIC_CPU);
	json_put_flag(writer->json, "isWall", profile_metric(profile, id)->role == METRIC_WALL);
	if (source->is_lumped[column_of(source, id)])
		json_put_double(writer->json, "lumpSeconds",
		                (double)REPORT_LUMP_NS / NS_PER_SECOND);
	json_put_double(writer->json, "column", column_of(source, id));
	if (difference) {
		json_put_double(writer->json, "before", column_of(source, id) + 1);
		report_write_comparison(writer, source, id);
	} else if (waiting >= 0) {
		json_put_double(writer->json, "waiting", waiting);
	}
	json_close_object(writer->json);
}

static void write_metrics(ReportWriter *writer, const ReportSource *source)
{
	json_open_list(writer->json, "metrics");
	for (MetricId id = 0; id < listed_metric_count(source); id++)
		if (column_of(source, id) >= 0)
			write_metric(writer, source, id);
	json_close_list(writer->json);
}

static void write_reductions(ReportWriter *writer, const ReportSource *source,
                             const ReportTree *tree, const ReportThreads *threads,
                             const ReportLabels *labels)
{
	const Profile *profile = source->profile;

	json_open_list(writer->json, "reductions");
	if (tree->is_pruned)
		report_put_format(
			writer, NULL,
			"The smallest branches are added up in [pruned] frames. %s To see "
			"them, convert again with --focus, --pid or --from.",
			tree->lacks_leaves ? "That includes the self costs of some functions."
					   : "Self costs are still exact.");
	if (threads->is_merged)
		report_put_text(writer, NULL,
		                "The smallest threads are added up as \"the others\".");
	if (labels->withheld)
		report_put_format(
			writer, NULL,
			"Labels that the program has set, which can be private. To use one, "
			"convert again with an option such as --group-by label:%s.",
			labels->withheld);
	if (labels->lacks_keys)
		report_put_format(writer, NULL,
		                  "All labels but the %u that weigh most. To use one, convert "
		                  "again with --where or --group-by.",
		                  labels->keys->len);
	for (MetricId id = 0; id < listed_metric_count(source); id++)
		if (column_of(source, id) < 0 && !is_unused(source, id))
			report_put_format(
				writer, NULL,
				"The metric '%s', whose values are negative or too large.",
				profile_metric_name(profile, id));
	json_close_list(writer->json);
}

static GBytes *compress(const GString *head, const GByteArray *numbers)
{
	size_t size;
	char *bytes;
	FILE *memory = open_memstream(&bytes, &size);

	if (!memory)
		g_error("out of memory");
	GzipStream *gzip = gzip_stream_open(memory);
	gzip_stream_write(gzip, head->str, head->len + 1);
	gzip_stream_write(gzip, numbers->data, numbers->len);
	gzip_stream_close(gzip);
	if (fclose(memory))
		g_error("out of memory");
	return g_bytes_new_take(bytes, size);
}

/* NULL if it does not fit. */
static char *encode_within(const ReportSource *source, const ReportLimits *limits)
{
	g_autoptr(ReportTree) tree = report_tree_new(source, limits);
	g_auto(ReportThreads) threads = report_threads_choose(source, limits);
	g_auto(ReportLabels) labels = report_labels_choose(source, limits);
	g_auto(ReportSlices) slices = report_slices_choose(source->profile, limits);
	g_autoptr(ReportRows) rows = report_rows_new(source, tree, &threads, &labels, &slices);

	if (!rows)
		return NULL;
	g_autoptr(GByteArray) numbers = g_byte_array_new();
	g_autoptr(GString) head = g_string_new(NULL);
	g_autoptr(JsonWriter) json = json_writer_new(head, JSON_PRINTABLE);
	ReportWriter writer = { json, numbers };
	json_open_object(json, NULL);
	report_write_tree(&writer, source, tree);
	report_write_labels(&writer, source, &labels);
	report_write_rows(&writer, source, rows);
	report_write_slices(&writer, source->profile, &slices);
	report_write_stalls(&writer, source, &threads, &labels, slices.count ? limits->stalls : 0);
	json_put_flag(json, "showsWakers", source->shows_wakers);
	report_write_threads(&writer, source->profile, &threads);
	report_write_resident(&writer, source->profile, &slices, limits);
	report_write_summary(&writer, source);
	report_put_text(&writer, "filters", source->options->filters ?: "");
	report_write_quality(&writer, "quality", source->assessment);
	if (source->options->difference)
		report_write_quality(&writer, "qualityBefore",
		                     source->options->difference->before.assessment);
	if (source->excerpts)
		report_write_excerpts(&writer, source->excerpts);
	write_metrics(&writer, source);
	write_reductions(&writer, source, tree, &threads, &labels);
	json_close_object(json);
	g_autoptr(GBytes) compressed = compress(head, numbers);

	gsize size;
	const guchar *bytes = g_bytes_get_data(compressed, &size);
	return size <= MAX_COMPRESSED_BYTES ? g_base64_encode(bytes, size) : NULL;
}

/* Whether it is worth a try after the level before has failed. */
static bool saves_room(const Profile *profile, const ReportLimits *before,
                       const ReportLimits *level)
{
	return level->tree_bytes < before->tree_bytes || level->leaf_bytes < before->leaf_bytes ||
	       level->label_values < before->label_values ||
	       report_slice_ns(profile, level->slices) != report_slice_ns(profile, before->slices);
}

char *report_encode(const Profile *profile, const ExportOptions *options, GError **error)
{
	g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(MetricId));
	g_autofree int64_t *weights = g_new0(int64_t, profile->samples.count + 1);
	ReportSource source = { profile, options, .columns = columns, .weights = weights };

	if (!choose_columns(&source, error))
		return NULL;
	weigh_samples(&source);
	g_autofree bool *is_lumped = find_lumped(&source);
	source.is_lumped = is_lumped;

	g_autoptr(Names) names = names_new(profile);
	g_autoptr(CallTree) tree = call_tree_new(
		profile, names, &(ExportOptions){ .grouping = options->grouping, .lines = true });
	g_autoptr(Assessment) own = options->difference ? NULL : assessment_new(profile);
	source.assessment = own ?: options->difference->after.assessment;
	/* A comparison's verdicts are of the stacks as they are. */
	g_autofree CallNodeId *woken_nodes =
		options->difference ? g_new0(CallNodeId, profile->samples.count + 1)
				    : report_part_wakers(tree, &source.shows_wakers);
	source.tree = tree;
	source.woken_nodes = woken_nodes;
	g_autoptr(ReportExcerpts) excerpts = options->sources ? report_excerpts_new(&source) : NULL;
	source.excerpts = excerpts;
	for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
		if (i && !saves_room(profile, &levels[i - 1], &levels[i]))
			continue;
		char *encoded = encode_within(&source, &levels[i]);

		if (encoded && excerpts)
			report_excerpts_announce(excerpts);
		if (encoded)
			return encoded;
	}
	g_set_error(error, STACKTAP_ERROR, ERROR_LIMIT,
	            "%u metrics do not fit in a report of 10 MB; write an SVG or pprof",
	            columns->len);
	return NULL;
}
