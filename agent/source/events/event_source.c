/* Where perf events happen: software events, hardware counters and tracepoints. */
#include <errno.h>

#include "agent/source/clock/cpu_list.h"
#include "agent/source/events/event_ledger.h"
#include "agent/source/events/event_programs.h"
#include "agent/source/interrupts.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/units.h"

enum {
	/* A new process has most of its faults before the agent has any rule for it. */
	LEAST_BUFFER_SIZE = 16 << 20,
	UNSAMPLED_HIT_NS = 50, /* as measured, with the way to the program */
	LEAST_TOLD_TICKS = 5,
	PERCENT = 100,
};

typedef struct {
	const SourceHost *host;
	EventList list;
	EventLedger ledgers[MAX_EVENTS];
	Hookup *hookups[MAX_EVENTS];
	const volatile struct event_tally *tallies;
	const volatile struct cpu_mark *marks;
	Interrupts *interrupts;
} Events;

static bool check_options(const GivenOptions *options, GError **error)
{
	EventList list;

	if (!event_list_parse(options->values[OPTION_EVENT], &list, error))
		return false;
	for (size_t i = 0; i < list.count; i++) {
		auto_fd int trial = list.events[i].kind == COUNTER_EVENT
		                            ? event_open(&list.events[i], -1, 1)
		                            : -2;

		/* What the agent lacks in privileges is explained later. */
		if (trial == -1 && errno != EACCES && errno != EPERM)
			return event_fail_to_open(&list.events[i], error);
	}
	return true;
}

static void add_metrics(const GivenOptions *options, GArray *metrics)
{
	EventList list;

	event_list_parse(options->values[OPTION_EVENT], &list, NULL);
	for (size_t i = 0; i < list.count; i++) {
		TraceMetric metric = { SAMPLE_FIRST_EVENT + i, list.events[i].name,
			               event_is_clock(&list.events[i]) ? "nanoseconds" : "count",
			               ROLE_EVENT, WEIGHT_AMOUNT };

		g_array_append_val(metrics, metric);
	}
}

static void choose_programs(struct sampler_bpf *bpf, bool is_on)
{
	bpf_map__set_autocreate(bpf->maps.drawn_events, is_on);
	bpf_map__set_autocreate(bpf->maps.system_call_walker, is_on);
	bpf_map__set_autocreate(bpf->maps.event_walker, is_on);
	bpf_map__set_autocreate(bpf->maps.tracepoint_walker, is_on);
	bpf_map__set_autocreate(bpf->maps.event_tallies, is_on);
	if (!is_on)
		return;
	bpf_map__set_max_entries(bpf->maps.event_tallies, cpu_list_count() * MAX_EVENTS);
	bpf->rodata->records_size = MAX(bpf->rodata->records_size, LEAST_BUFFER_SIZE);
	bpf_map__set_max_entries(bpf->maps.records, bpf->rodata->records_size);
}

static void add_programs(const GivenOptions *options, struct sampler_bpf *bpf)
{
	EventList list;

	event_list_parse(options->values[OPTION_EVENT], &list, NULL);
	event_programs_choose(bpf, &list);
}

static void free_events(void *state)
{
	Events *events = state;

	for (size_t i = 0; i < events->list.count; i++)
		hookup_free(events->hookups[i]);
	interrupts_free(events->interrupts);
	g_free(events);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Events, free_events)

static void tell_settings(const EventList *list, struct event_settings *settings)
{
	settings->count = list->count;
	for (size_t i = 0; i < list->count; i++) {
		bool is_counter = list->events[i].kind == COUNTER_EVENT;

		settings->periods[i] = is_counter ? 1 : MAX(list->events[i].period, 1);
		settings->counters |= (uint64_t)is_counter << i;
	}
}

static void *start(const SourceHost *host, GError **error)
{
	struct sampler_bpf *bpf = sampler_programs(host->sampler);
	g_autoptr(Events) events = g_new0(Events, 1);

	events->host = host;
	if (!event_list_parse(host->options->values[OPTION_EVENT], &events->list, error))
		return NULL;
	for (size_t i = 0; i < events->list.count; i++)
		events->ledgers[i] = (EventLedger){ .event = &events->list.events[i],
			                            .kind = SAMPLE_FIRST_EVENT + i };
	tell_settings(&events->list, &bpf->bss->event_settings);
	events->interrupts = interrupts_new(host->sampler);
	events->tallies = sampler_share_array(host->sampler, bpf->maps.event_tallies);
	events->marks = sampler_share_array(host->sampler, bpf->maps.cpu_marks);
	if (events->tallies && events->marks && event_programs_chain(bpf))
		return g_steal_pointer(&events);
	error_set_from_errno(error, "cannot set up the BPF programs for --event");
	return NULL;
}

static bool attach(void *state, G_GNUC_UNUSED GArray *pids, GError **error)
{
	Events *events = state;
	const struct sampler_bpf *bpf = sampler_programs(events->host->sampler);

	for (size_t i = 0; i < events->list.count; i++) {
		HookupConfig config = {
			.event = &events->list.events[i],
			.index = i,
			.program_fd = bpf_program__fd(event_programs_entry(bpf, &events->list, i)),
			.frequency = NS_PER_SECOND / events->host->period_ns,
			.cpu_count = cpu_list_count(),
			.marks = events->marks,
			.tallies = events->tallies,
		};

		events->hookups[i] = hookup_new(&config, error);
		if (!events->hookups[i])
			return false;
	}
	return true;
}

static int64_t due_ns(const void *state)
{
	const Events *events = state;
	int64_t earliest_ns = INT64_MAX;

	for (size_t i = 0; i < events->list.count; i++)
		earliest_ns = MIN(earliest_ns, hookup_due_ns(events->hookups[i]));
	return earliest_ns;
}

static void wake(void *state, bool ends_block)
{
	Events *events = state;

	for (size_t i = 0; !ends_block && i < events->list.count; i++)
		hookup_tend(events->hookups[i], monotonic_ns());
}

static EventLedger *ledger_of(Events *events, const RawSample *raw)
{
	return &events->ledgers[raw->header->event.index];
}

static void take_event(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Events *events = state;

	if (sample->end == STACK_OVER_BUDGET)
		tally_warn_of_budget(events->host->tally);
	sample->weight = raw->header->event.weight;
	event_ledger_write(ledger_of(events, raw), events->host, sample);
}

static size_t count_kernel_frames(const SampleToWrite *sample)
{
	size_t count = 0;

	while (count < sample->frame_count && sample->frames[count].kind == TRACE_FRAME_KERNEL)
		count++;
	return count;
}

/* What an interrupt does is not charged to the code that it has happened to hit. */
static void take_tracepoint(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Events *events = state;
	Interrupt interrupt = interrupts_find(events->interrupts, raw);

	if (interrupt.is_of_tracer)
		return;
	if (interrupt.name) {
		size_t beyond = raw->header->kernel_count - interrupt.depth;
		size_t count = count_kernel_frames(sample);

		sample->thread =
			(TraceThread){ .process_name = "[interrupts]", .name = interrupt.name };
		sample->frame_count = count - MIN(beyond, count);
		sample->end = STACK_NO_USER_PART;
		ledger_of(events, raw)->in_interrupts += raw->header->event.weight;
	}
	take_event(state, raw, sample);
}

static void take_unplaced(void *state, const RawSample *raw)
{
	ledger_of(state, raw)->unplaced += raw->header->event.weight;
}

/* Leaving a tracepoint takes long, so that waits until the trace is complete. */
static void stop(void *state)
{
	Events *events = state;

	for (size_t i = 0; i < events->list.count; i++)
		if (event_is_on_each_cpu(&events->list.events[i]))
			hookup_stop(events->hookups[i]);
	sampler_programs(events->host->sampler)->bss->event_settings.has_ended = true;
}

static struct event_tally add_up(const Events *events, size_t index)
{
	struct event_tally sum = { 0 };

	for (size_t cpu = 0, count = cpu_list_count(); cpu < count; cpu++) {
		const volatile struct event_tally *own = &events->tallies[cpu * MAX_EVENTS + index];

		sum.host_hits += own->host_hits;
		sum.hits += own->hits;
		sum.thinned += own->thinned;
		sum.samples += own->samples;
		sum.unsent += own->unsent;
		sum.busy_ns += own->busy_ns;
	}
	return sum;
}

/* Many kernels drop a tick that comes during these two kinds' programs, and count nothing. */
static void tell_of_skipped_ticks(const Events *events)
{
	Tally *tally = events->host->tally;
	uint64_t busy_ns = 0;

	for (size_t i = 0; i < events->list.count; i++) {
		struct event_tally sum = add_up(events, i);
		EventKind kind = events->list.events[i].kind;

		if (kind == SOFTWARE_EVENT || kind == SYSTEM_CALL_EVENT)
			busy_ns += sum.busy_ns + sum.hits * UNSAMPLED_HIT_NS;
	}
	uint64_t ticks = busy_ns / events->host->period_ns;

	if (ticks < LEAST_TOLD_TICKS || ticks * PERCENT < tally->summary.samples)
		return;
	g_autofree char *text = g_strdup_printf(
		"--event took about %s of the targets' CPU time, in which the kernel may skip the "
		"clock; cpu can lack up to %s of that work",
		format_duration((int64_t)busy_ns).text,
		format_counted(ticks, "sample", "samples").text);

	tally_advise(tally, text);
}

static void end_block(void *state, int64_t now_ns, bool is_last)
{
	Events *events = state;

	for (size_t i = 0; i < events->list.count; i++) {
		HookupFacts facts = hookup_facts(events->hookups[i]);
		struct event_tally sum = add_up(events, i);

		event_ledger_settle(&events->ledgers[i], events->host, &sum, &facts, now_ns);
		if (is_last)
			event_ledger_close(&events->ledgers[i], events->host, &sum, &facts);
		else
			hookup_refresh(events->hookups[i]);
	}
	if (is_last)
		tell_of_skipped_ticks(events);
}

static const RecordTaker records[] = {
	{ RAW_EVENT, { .is_interrupt = true }, take_event, take_unplaced },
	{ RAW_TRACEPOINT, { 0 }, take_tracepoint, take_unplaced },
};

const Source event_source = {
	.option = OPTION_EVENT,
	.check_options = check_options,
	.add_metrics = add_metrics,
	.choose_programs = choose_programs,
	.add_programs = add_programs,
	.takes_spare_walks = true,
	.start = start,
	.free = free_events,
	.attach = attach,
	.due_ns = due_ns,
	.wake = wake,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.stop = stop,
	.end_block = end_block,
};
