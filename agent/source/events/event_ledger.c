#include "agent/source/events/event_ledger.h"

#include "common/base/units.h"

enum {
	COSTLY_GAP_NS = 1000,
	LEAST_TOLD_COUNT = 10,
	LEAST_TOLD_SHARE = 100,     /* one in so many */
	BLOCKS_BEFORE_TELLING = 12, /* a shorter recording tells of throttling at its end */
};

G_GNUC_PRINTF(3, 4)
static void advise(const EventLedger *ledger, const SourceHost *host, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *facts = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *text = g_strdup_printf("--event %s: %s", ledger->event->name, facts);

	tally_advise(host->tally, text);
}

static bool is_worth_telling(uint64_t part, uint64_t total)
{
	return part >= LEAST_TOLD_COUNT && part > total / LEAST_TOLD_SHARE;
}

static bool is_throttled(const struct event_tally *sum, const HookupFacts *facts)
{
	return sum->thinned || facts->is_throttled;
}

void event_ledger_write(EventLedger *ledger, const SourceHost *host, SampleToWrite *sample)
{
	sample->kind = ledger->kind;
	ledger->written += sample->weight;
	trace_writer_add_sample(host->tally->writer, sample);
}

static void make_up(EventLedger *ledger, const SourceHost *host, uint64_t weight, int64_t now_ns)
{
	FrameKey unsampled = frame_names_stackless_key(host->names);

	ledger->made_up += weight;
	event_ledger_write(ledger, host,
	                   &(SampleToWrite){
				   .time_ns = now_ns,
				   .weight = weight,
				   .thread = { .process_name = "[unknown]", .name = "[unknown]" },
				   .frames = &unsampled,
				   .frame_count = 1,
				   .end = STACK_AGENT_BEHIND,
			   });
}

static void watch_host(EventLedger *ledger, const SourceHost *host, uint64_t hits, int64_t now_ns)
{
	int64_t elapsed_ns = now_ns - ledger->settled_ns;

	if (ledger->settled_ns && hits - ledger->host_hits > (uint64_t)elapsed_ns / COSTLY_GAP_NS)
		advise(ledger, host,
		       "it fires over a million times a second, and counting each slows the "
		       "process "
		       "that fires it, target or not; a narrower event costs less");
	ledger->settled_ns = now_ns;
	ledger->host_hits = hits;
}

/* These have no numbers, so that a recording that never ends says each once. */
void event_ledger_settle(EventLedger *ledger, const SourceHost *host, const struct event_tally *sum,
                         const HookupFacts *facts, int64_t now_ns)
{
	uint64_t owed = sum->unsent + ledger->unplaced - ledger->made_up;

	watch_host(ledger, host, sum->host_hits, now_ns);
	if (owed)
		make_up(ledger, host, owed, now_ns);
	if (is_worth_telling(ledger->made_up, ledger->written))
		advise(ledger, host,
		       "the agent did not keep up, so some events have [unsampled] for a stack");
	if (is_throttled(sum, facts) && ++ledger->throttled_blocks == BLOCKS_BEFORE_TELLING)
		advise(ledger, host,
		       "it fires too often, so it is throttled: fewer samples are taken, and each "
		       "weighs more");
	if (facts->lacks_cpus)
		advise(ledger, host,
		       "some CPUs have no counter for it, and their events are missing");
	if (is_worth_telling(ledger->in_interrupts, ledger->written) &&
	    host->target->kind != TARGET_ALL)
		advise(ledger, host,
		       "it fires in interrupts, which are no task's doing; those that happened to "
		       "hit "
		       "a target are under [interrupts], and --all sees the rest");
}

void event_ledger_close(const EventLedger *ledger, const SourceHost *host,
                        const struct event_tally *sum, const HookupFacts *facts)
{
	if (is_throttled(sum, facts))
		advise(ledger, host, "it fired too often and was throttled, so %s stand for %s",
		       format_counted(sum->samples, "sample", "samples").text,
		       ledger->event->kind == COUNTER_EVENT
		               ? "all of it"
		               : format_counted(sum->hits, "event", "events").text);
	if (is_worth_telling(facts->skipped, sum->hits))
		advise(ledger, host,
		       "the kernel skipped %s on the host, which came while a BPF program was "
		       "running",
		       format_counted(facts->skipped, "event", "events").text);
	if (ledger->written)
		return;
	if (ledger->event->period > 1 && (sum->hits || ledger->event->kind == COUNTER_EVENT))
		advise(ledger, host, "no samples; the targets had too few events for that period");
	else
		advise(ledger, host, "no samples; it never fired in a target");
}
