/*
 * V8 samples by the wall clock, and takes extra samples at some events. So a sample stands for the
 * time until the next, which is either `cpu` or `wait`. Only `cpu` has `samples`.
 *
 * Samples come by a signal, so none is taken while the thread lacks a CPU or is in one system call.
 * The sample that ends such a pause shows where it was spent. Taking every pause for CPU time would
 * double the figures of a busy machine.
 */
#include "converter/import/shared/v8/samples.h"

#include "common/base/clock.h"
#include "converter/import/shared/interval.h"
#include "converter/import/shared/remarks.h"
#include "converter/import/shared/v8/times.h"
#include "converter/import/shared/v8/tree.h"
#include "converter/profile/wait_state.h"

/* Beyond the period: less is the timer's jitter. */
#define SHORTEST_PAUSE_NS (750 * NS_PER_US)
/* The scheduler seldom keeps a thread waiting this long, so in native code it is a system call. */
#define LONG_CALL_NS (10 * NS_PER_MS)

typedef struct {
	V8Profile *v8;
	V8Target *target;
	V8Tree *tree;
	int64_t period_ns;
	MetricId samples, cpu, wait;
	LabelSetId sleeping, runnable;
} Import;

static Sample sample_at(const Import *import, uint32_t index, uint32_t line)
{
	return (Sample){ v8_tree_stack(import->tree, index, line), import->target->thread,
		         .labels = import->tree->places[index].activity == V8_WAITS
		                           ? import->sleeping
		                           : 0 };
}

static void observe_running(const Import *import, Sample sample, int64_t time_ns, int64_t count,
                            int64_t cpu_ns)
{
	MetricValue values[] = { { import->samples, count }, { import->cpu, cpu_ns } };

	profile_observe(import->target->profile,
	                &(Observation){ sample, time_ns, values,
	                                .value_count = import->period_ns ? 2 : 1 });
}

static void observe_wait(const Import *import, Sample sample, Interval span)
{
	Profile *profile = import->target->profile;

	if (interval_select(&span, &profile->selection))
		interval_observe(
			profile, span,
			(Observation){ sample, .value_count = 1,
		                       .values = &(MetricValue){ import->wait,
		                                                 span.to_ns - span.from_ns } });
}

/* `pause` ends where `own`, the sample's own time, begins. */
static void observe_sample(const Import *import, V8Sample taken, Interval pause, Interval own)
{
	uint32_t index = frame_tree_find(&import->tree->frames, taken.node);
	V8Activity activity = import->tree->places[index].activity;
	int64_t pause_ns = pause.to_ns - pause.from_ns, cpu_ns = own.to_ns - own.from_ns;

	if (!index) {
		import->target->unplaced++;
		return;
	}
	Sample sample =
		sample_at(import, index, taken.line ?: v8_tree_deal_line(import->tree, index));

	if (activity == V8_WAITS) {
		observe_wait(import, sample, (Interval){ pause.from_ns, own.to_ns });
		return;
	}
	Sample paused = sample;

	paused.labels = activity == V8_COMPUTES ? import->runnable : 0;
	if (activity == V8_CALLS_OUT && pause_ns >= LONG_CALL_NS)
		cpu_ns += pause_ns;
	else
		observe_wait(import, paused, pause);
	observe_running(import, sample, import->period_ns ? own.from_ns : 0, 1, cpu_ns);
}

static void observe_samples(const Import *import)
{
	const V8Profile *v8 = import->v8;
	const V8Sample *samples = (const V8Sample *)v8->samples->data;
	int64_t period_ns = import->period_ns;
	int64_t counted_ns = MAX(v8->start_ns, import->target->from_ns);

	for (guint i = 0; i < v8->samples->len; i++) {
		Interval own = { samples[i].time_ns,
			         i + 1 < v8->samples->len ? samples[i + 1].time_ns : v8->end_ns };

		if (own.from_ns < counted_ns)
			continue;
		if (own.to_ns - own.from_ns - period_ns > MAX(period_ns / 2, SHORTEST_PAUSE_NS))
			own.to_ns = own.from_ns + period_ns;
		observe_sample(import, samples[i], (Interval){ counted_ns, own.from_ns }, own);
		counted_ns = own.to_ns;
	}
}

static void observe_hits(const Import *import, uint32_t index, uint32_t line, int64_t count)
{
	Sample sample = sample_at(import, index, line);
	MetricValue wait = { import->wait, count * import->period_ns };

	if (count && import->tree->places[index].activity != V8_WAITS)
		observe_running(import, sample, 0, count, wait.value);
	else if (wait.value)
		profile_observe(import->target->profile,
		                &(Observation){ sample, .values = &wait, .value_count = 1 });
}

/* For a profile that has only counts. */
static void observe_nodes(const Import *import)
{
	for (uint32_t index = 1; index < import->tree->frames.nodes->len; index++) {
		const V8Place *place = &import->tree->places[index];
		int64_t left = (int64_t)place->hits;

		for (uint32_t i = 0; i < place->line_count; i++) {
			V8LineTicks entry = g_array_index(import->v8->line_ticks, V8LineTicks,
			                                  place->first_line + i);
			int64_t count = MIN(left, entry.ticks);

			observe_hits(import, index, entry.line, count);
			left -= count;
		}
		observe_hits(import, index, 0, left);
	}
}

static void add_metrics(Import *import)
{
	Profile *profile = import->target->profile;

	import->samples = profile_add_standard_metric(profile, METRIC_SAMPLES);
	if (import->period_ns) {
		import->cpu = profile_add_standard_metric(profile, METRIC_CPU);
		import->wait = profile_add_standard_metric(profile, METRIC_WAIT);
		import->runnable = wait_state_add(profile, 0, STATE_RUNNABLE);
		import->sleeping = wait_state_add(profile, 0, STATE_SLEEP);
		profile_add_standard_metric(profile, METRIC_WALL);
		profile_set_period(profile, import->period_ns);
		profile->has_uneven_ticks = profile->recordings.current.records_waits = true;
		profile_cover(profile, import->v8->start_ns, import->v8->end_ns);
	}
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = import->period_ns ? import->cpu : import->samples;
}

bool v8_samples_observe(V8Profile *v8, V8Target *target, GError **error)
{
	guint listed = v8->samples->len;
	g_auto(V8Tree) tree;
	Import import = { v8, target, &tree, .period_ns = v8_times_settle(v8) };

	if (!v8_tree_init(&tree, v8, target->profile, target->input, error))
		return false;
	target->unplaced += listed - v8->samples->len;
	add_metrics(&import);
	if (v8->samples->len)
		observe_samples(&import);
	else
		observe_nodes(&import);
	return true;
}

void v8_samples_remark(const V8Target *target)
{
	remark_damage(target->profile, target->input,
	              "samples whose node or time is missing, left out", target->unplaced);
}
