#include "converter/import/perf/data/samples.h"

enum { MAX_DEFERRED_BYTES = 32 << 20 };

void perf_samples_init(PerfSamples *samples)
{
	samples->deferred = g_hash_table_new(NULL, NULL);
}

void perf_samples_announce_events(PerfSamples *samples)
{
	const GPtrArray *events = samples->header->events.events;
	bool has_waits = false;

	if (samples->announced_events == events->len)
		return;
	for (guint i = 0; i < events->len; i++) {
		const PerfEvent *event = events->pdata[i];

		samples->has_off_cpu |= perf_event_is_off_cpu(event);
		has_waits |= samples->has_off_cpu || event->attr.context_switch;
	}
	for (; samples->announced_events < events->len; samples->announced_events++) {
		PerfEvent *event = events->pdata[samples->announced_events];

		if (!perf_event_is_dummy(event))
			event->tally_number = perf_tally_add_event(
				samples->tally,
				&(TallyEvent){ perf_event_name(event), perf_event_counts_ns(event),
			                       perf_event_interval_ns(event, has_waits),
			                       .rank = samples->announced_events + 1 });
	}
}

/* The threads that inherit a counter share its ID, but each has a total of its own. */
static uint64_t take_increase(PerfCounter *counter, PerfThread *thread, uint64_t total)
{
	uint64_t *last = counter->event->attr.inherit ? perf_thread_total(thread, counter->number)
	                                              : &counter->last_value;
	uint64_t increase = total >= *last ? total - *last : total;

	*last = total;
	return increase;
}

static void add_sample(PerfSamples *samples, PerfSample *sample, Cursor deferred)
{
	PerfThread *thread = perf_tasks_thread(samples->tasks, sample->pid, sample->tid);
	Truncation end = { 0 };
	uint64_t id, total;

	perf_samples_announce_events(samples);
	TallySample added = { sample->event->tally_number,
		              perf_tasks_identify(samples->tasks, thread), 0,
		              perf_header_time(samples->header, sample), sample->period };
	if (!samples->stacks.maker.profile->selection.is_outline)
		added.stack = perf_stacks_build(&samples->stacks, thread, sample, deferred, &end);
	if (!sample->counters.size && added.event)
		perf_tally_sample(samples->tally, &added, &end);
	/* With {a,b}:S, the leader's sample brings the totals of all of them. */
	while (perf_sample_next_counter(sample, &id, &total)) {
		PerfCounter *counter = perf_events_counter(&samples->header->events, id);

		if (!counter)
			continue;
		added.event = counter->event->tally_number;
		added.period = take_increase(counter, thread, total);
		if (added.event && added.period)
			perf_tally_sample(samples->tally, &added, &end);
	}
}

/* The number by which the user part of its callchain will come, or 0. */
static uint64_t cookie_of(const PerfSample *sample)
{
	Cursor chain = sample->callchain;

	cursor_seek(&chain, chain.size - 2 * sizeof(uint64_t));
	return cursor_u64(&chain) == PERF_CONTEXT_DEFERRED ? cursor_u64(&chain) : 0;
}

static void defer(PerfSamples *samples, const PerfRecord *record, uint32_t tid)
{
	GArray *waiting = g_hash_table_lookup(samples->deferred, GUINT_TO_POINTER(tid));
	PerfRecord copy = *record;

	if (!waiting) {
		waiting = g_array_new(FALSE, FALSE, sizeof copy);
		g_hash_table_insert(samples->deferred, GUINT_TO_POINTER(tid), waiting);
	}
	copy.body.data = g_memdup2(record->body.data, record->body.size);
	g_array_append_val(waiting, copy);
	samples->deferred_bytes += sizeof copy + copy.body.size;
}

void perf_samples_complete(PerfSamples *samples, uint32_t thread, Cursor body)
{
	void *tid = GUINT_TO_POINTER(thread);
	g_autoptr(GArray) waiting = g_hash_table_lookup(samples->deferred, tid);
	uint64_t cookie = cursor_u64(&body), length = cursor_u64(&body);
	Cursor chain = cursor_slice(&body, length * sizeof(uint64_t));
	PerfSample sample;

	g_hash_table_remove(samples->deferred, tid);
	for (guint i = 0; waiting && i < waiting->len; i++) {
		const PerfRecord *record = &g_array_index(waiting, PerfRecord, i);

		if (perf_record_parse(record, &samples->header->events, &sample))
			add_sample(samples, &sample,
			           cookie_of(&sample) == cookie ? chain : (Cursor){ 0 });
		samples->deferred_bytes -= sizeof *record + record->body.size;
		g_free((void *)record->body.data);
	}
}

void perf_samples_add(PerfSamples *samples, const PerfRecord *record, PerfSample *sample)
{
	if (cookie_of(sample) && samples->deferred_bytes < MAX_DEFERRED_BYTES)
		defer(samples, record, sample->tid);
	else if (sample->event)
		add_sample(samples, sample, (Cursor){ 0 });
}

void perf_samples_finish(PerfSamples *samples)
{
	g_autofree void **tids = g_hash_table_get_keys_as_array(samples->deferred, NULL);

	for (guint i = g_hash_table_size(samples->deferred); i-- > 0;)
		perf_samples_complete(samples, GPOINTER_TO_UINT(tids[i]), (Cursor){ 0 });
	g_hash_table_unref(samples->deferred);
}
