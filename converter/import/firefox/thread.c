/* Adds one thread of a Firefox profile, with its samples. */
#include "common/base/clock.h"
#include "converter/import/firefox/document.h"

typedef struct {
	Document *document;
	const Part *part;
	ThreadId thread;
	const GArray *stacks;
	ThreadSpan span;
} ThreadImport;

static void set_value(Profile *profile, MetricValue *value, double number)
{
	value->value = firefox_integer(number);
	if (fabs(number) >= 0x1p63 && value->metric != NO_METRIC)
		profile_mark_overflow(profile, value->metric);
}

/*
 * samply calls the second user of an id "7.1". That, and any other text, gets a number of its own.
 */
static uint32_t number_of(Profile *profile, const char *id)
{
	const uint32_t first_made_up = 1000 * 1000 * 1000;
	guint64 number;

	if (!id)
		return 0;
	if (g_ascii_string_to_unsigned(id, 10, 0, UINT32_MAX, &number, NULL))
		return number;
	return first_made_up + profile_add_string(profile, id);
}

static ThreadId add_identity(Profile *profile, const Part *part)
{
	Thread thread = { .pid = number_of(profile, part->pid) };

	thread.tid = number_of(profile, part->tid);
	thread.process_name = profile_add_string(profile, part->process_name);
	thread.name = profile_add_string(profile, part->name);
	return profile_add_thread(profile, thread);
}

static MetricId add_weight_metric(const Document *document, const char *type)
{
	if (document->own_metric != NO_METRIC)
		return document->own_metric;
	if (g_strcmp0(type, "tracing-ms") == 0)
		return profile_add_standard_metric(document->profile, METRIC_SPAN_TIME);
	if (g_strcmp0(type, "bytes") == 0)
		return profile_add_metric(document->profile, "bytes", "bytes");
	return profile_add_standard_metric(document->profile, METRIC_SAMPLES);
}

static void observe(ThreadImport *import, const Observation *observation)
{
	Profile *profile = import->document->profile;
	int64_t time_ns = observation->time_ns;
	ThreadSpan *span = &import->span;

	if (time_ns) {
		span->first_ns = span->first_ns ? MIN(span->first_ns, time_ns) : time_ns;
		span->last_ns = MAX(span->last_ns, time_ns);
	}
	profile_observe(profile, observation);
}

/*
 * In a file from stacktap, a sample's CPU time may have been carried on to the next ones, which
 * have other stacks. If it all adds up to a period for each sample, that is what each had.
 */
static bool counts_periods(const Document *document, const Part *part)
{
	double weights = 0, cpu_ns = 0;

	if (document->own_metric == NO_METRIC || document->period_ns <= 0)
		return false;
	for (guint row = 0; row < part_length(part, SAMPLE_WEIGHT); row++) {
		weights += part_cell(part, SAMPLE_WEIGHT, row);
		cpu_ns += part_cell(part, SAMPLE_CPU_DELTA, row) * document->cpu_unit_ns;
	}
	return weights > 0 && cpu_ns == weights * (double)document->period_ns;
}

static bool add_samples(ThreadImport *import, GError **error)
{
	Document *document = import->document;
	Profile *profile = document->profile;
	const Part *part = import->part;
	guint count = part_length(part, SAMPLE_STACK), weights = part_length(part, SAMPLE_WEIGHT);
	bool has_deltas = part_length(part, SAMPLE_TIME_DELTA);
	double scale = g_strcmp0(part->weight_type, "tracing-ms") == 0 ? NS_PER_MS : 1, time_ms = 0;

	if (part_length(part, has_deltas ? SAMPLE_TIME_DELTA : SAMPLE_TIME) != count ||
	    (weights && weights != count))
		return fail(error, ERROR_CORRUPT,
		            "the columns of a thread's samples differ in length");
	if (!count)
		return true;
	MetricValue values[] = { { add_weight_metric(document, part->weight_type), 0 },
		                 { NO_METRIC, 0 } };
	if (document->cpu_unit_ns && part_length(part, SAMPLE_CPU_DELTA))
		values[1].metric = profile_add_standard_metric(profile, METRIC_CPU);
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = values[0].metric;
	if (scale == 1 || document->own_metric != NO_METRIC)
		profile_set_period(profile, MAX(document->period_ns, 0));

	bool is_periods = counts_periods(document, part);
	for (guint row = 0; row < count; row++) {
		int64_t stack = part_index(part, SAMPLE_STACK, row);
		double weight = weights ? part_cell(part, SAMPLE_WEIGHT, row) : 1;

		if (stack >= import->stacks->len)
			return fail(error, ERROR_CORRUPT,
			            "sample %u of a thread has a stack that is not in stackTable",
			            row);
		time_ms = has_deltas ? time_ms + part_cell(part, SAMPLE_TIME_DELTA, row)
		                     : part_cell(part, SAMPLE_TIME, row);
		set_value(profile, &values[0], weight * scale);
		set_value(profile, &values[1],
		          is_periods
		                  ? weight * (double)document->period_ns
		                  : part_cell(part, SAMPLE_CPU_DELTA, row) * document->cpu_unit_ns);
		document->left_out[LEFT_FRACTIONS] |= scale == 1 && weight != floor(weight);
		observe(import,
		        &(Observation){
				.sample = firefox_label_sample(
					profile, part, row,
					(Sample){ stack < 0 ? 0
		                                            : g_array_index(import->stacks, StackId,
		                                                            stack),
		                                  import->thread, 0, 0 }),
				.time_ns =
					document->has_times ? firefox_time(document, time_ms) : 0,
				.values = values,
				.value_count = values[1].metric == NO_METRIC ||
		                                               values[1].metric == values[0].metric
		                                       ? 1
		                                       : 2,
			});
	}
	return true;
}

static GArray *stacks_of(Document *document, const Part *part, GError **error)
{
	if (document->version < FIREFOX_SHARES_TABLES)
		return firefox_add_stacks(document, part, error);
	if (!document->shared_stacks)
		document->shared_stacks = firefox_add_stacks(document, document->shared, error);
	return document->shared_stacks ? g_array_ref(document->shared_stacks) : NULL;
}

bool firefox_add_thread(Document *document, const Part *part, GError **error)
{
	g_autoptr(GArray) stacks = stacks_of(document, part, error);
	ThreadImport import = { document, part, .stacks = stacks };

	if (!stacks)
		return false;
	if (!part_length(part, SAMPLE_STACK) && !part_length(part, MARKER_NAME))
		return add_samples(&import, error);
	Sample first = { .thread = add_identity(document->profile, part) };

	import.thread = firefox_label_sample(document->profile, part, 0, first).thread;
	if (!add_samples(&import, error))
		return false;
	if (import.span.last_ns)
		profile_cover(document->profile, import.span.first_ns, import.span.last_ns);
	firefox_add_markers(document, part, import.thread, import.span);
	return true;
}
