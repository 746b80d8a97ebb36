/* What the report needs to give the table's verdicts. web/report/verdicts.js reads it. */
#include <math.h>

#include "converter/export/html/parts.h"
#include "converter/export/shared/change_index.h"
#include "converter/wording/comparison_text.h"

/* The columns of a self cost, and then of a total. They follow those of ranks and flags. */
typedef enum { FIELD_DIRECTION, FIELD_BEFORE, FIELD_AFTER, FIELD_NOISE, FIELD_COUNT } Field;

void report_write_comparison(ReportWriter *writer, const ReportSource *source, MetricId metric)
{
	const Difference *difference = source->options->difference;
	const Comparison *comparison = &difference->comparisons[metric];
	g_auto(GStrv) lead = comparison_describe(source->profile, difference, metric);

	json_put_double(writer->json, "beforeScale", comparison->scale.factor);
	json_open_object(writer->json, "comparison");
	report_put_text(writer, "rise", verdict_word(comparison->of_rise));
	report_put_text(writer, "fall", verdict_word(comparison->of_fall));
	json_put_double(writer->json, "marked", comparison->marked_count);
	json_open_list(writer->json, "lead");
	for (char **line = lead; *line; line++)
		report_put_text(writer, NULL, *line);
	json_close_list(writer->json);
	json_close_object(writer->json);
}

static double field_of(const Comparison *comparison, Change change, Field field)
{
	const double fields[FIELD_COUNT] = {
		[FIELD_DIRECTION] = change_direction(change) + 1,
		[FIELD_BEFORE] = round(change.before / comparison->scale.factor),
		[FIELD_AFTER] = change.after,
		[FIELD_NOISE] = ceil(change.noise),
	};

	return fields[field];
}

static void write_metric(ReportWriter *writer, const ChangeIndex *index, const GArray *functions)
{
	const FunctionChange *first = (const FunctionChange *)index->comparison->changes->data;
	g_autofree const FunctionChange **rows = g_new(const FunctionChange *, functions->len);

	for (guint i = 0; i < functions->len; i++) {
		rows[i] = change_index_find(index, &g_array_index(functions, CallSite, i));
		report_add_number(writer, rows[i] ? rows[i] - first + 1 : 0);
	}
	for (guint i = 0; i < functions->len; i++)
		report_add_number(writer, rows[i] && rows[i]->is_cause);
	for (guint i = 0; i < functions->len; i++)
		report_add_number(writer, rows[i] && rows[i]->is_about_self);
	for (guint i = 0; i < functions->len; i++)
		report_add_number(writer, rows[i] && rows[i]->verdict == VERDICT_MOVED);
	for (int is_total = 0; is_total < 2; is_total++) {
		for (Field field = 0; field < FIELD_COUNT; field++) {
			for (guint i = 0; i < functions->len; i++) {
				Change change = !rows[i]   ? (Change){ 0 }
				                : is_total ? rows[i]->total
				                           : rows[i]->self;

				report_add_number(writer, (uint64_t)fmin(field_of(index->comparison,
				                                                  change, field),
				                                         0x1p63));
			}
		}
	}
}

void report_write_verdicts(ReportWriter *writer, const ReportSource *source,
                           const GArray *functions)
{
	/* AFTER's columns, each of which BEFORE's follows. */
	for (guint column = 0; column < source->columns->len; column += 2) {
		MetricId metric = g_array_index(source->columns, MetricId, column);
		g_auto(ChangeIndex) index;

		change_index_init(&index, source->tree,
		                  &source->options->difference->comparisons[metric]);
		write_metric(writer, &index, functions);
	}
}
