#include "agent/ledger/ledgers.h"

#include "agent/source/calls/call_ledger.h"
#include "agent/source/waits/wait_ledger.h"
#include "common/base/clock.h"

/* Probes take long to set and to remove, so the many short children of a target get none. */
#define MIN_PROBED_AGE_NS (500 * NS_PER_MS)
#define MAX_SILENCE_NS (5 * NS_PER_SECOND)

struct Ledgers {
	LedgersConfig config;
	WaitLedger *waits;
	ProbeSet *probes;
	CallLedger *calls;
	GArray *first_pids;
};

Ledgers *ledgers_new(const LedgersConfig *config)
{
	Ledgers *ledgers = g_new0(Ledgers, 1);

	ledgers->config = *config;
	if (config->wait_period_ns)
		ledgers->waits = wait_ledger_new(&(WaitLedgerConfig){
			.sampler = config->sampler,
			.writer = config->writer,
			.modules = config->modules,
			.unsampled = frame_names_unsampled_key(config->names),
			.period_ns = config->wait_period_ns,
		});
	if (!config->calls)
		return ledgers;
	ledgers->probes = probe_set_new(&(ProbeSetConfig){ config->calls, config->sampler,
	                                                   config->advise, config->context });
	ledgers->calls = call_ledger_new(&(CallLedgerConfig){
		.sampler = config->sampler,
		.probes = ledgers->probes,
		.writer = config->writer,
		.modules = config->modules,
		.unknown = frame_names_unknown_key(config->names),
	});
	return ledgers;
}

void ledgers_free(Ledgers *ledgers)
{
	if (!ledgers)
		return;
	call_ledger_free(ledgers->calls);
	probe_set_free(ledgers->probes);
	wait_ledger_free(ledgers->waits);
	g_clear_pointer(&ledgers->first_pids, g_array_unref);
	g_free(ledgers);
}

static GPtrArray *first_processes(const Ledgers *ledgers)
{
	GPtrArray *processes = g_ptr_array_new();

	for (guint i = 0; i < ledgers->first_pids->len; i++) {
		Process *process = process_table_find(ledgers->config.processes,
		                                      g_array_index(ledgers->first_pids, pid_t, i));

		if (process)
			g_ptr_array_add(processes, process);
	}
	return processes;
}

bool ledgers_attach(Ledgers *ledgers, GArray *pids, GError **error)
{
	const TargetOptions *target = ledgers->config.target;

	if (!ledgers->probes)
		return true;
	ledgers->first_pids = g_array_ref(pids);
	if (target->kind == TARGET_COMMAND)
		return probe_set_attach_ahead(ledgers->probes, g_array_index(pids, pid_t, 0),
		                              target->command[0], error);
	g_autoptr(GPtrArray) processes = first_processes(ledgers);
	return probe_set_attach(ledgers->probes, processes, error);
}

void ledgers_follow_new_code(Ledgers *ledgers)
{
	g_autoptr(GPtrArray) processes = ledgers->probes ? first_processes(ledgers) : NULL;

	for (guint i = 0; processes && i < processes->len; i++)
		probe_set_follow(ledgers->probes, processes->pdata[i]);
}

int64_t ledgers_next_visit_ns(const Ledgers *ledgers)
{
	return ledgers->waits ? wait_ledger_next_visit_ns(ledgers->waits) : INT64_MAX;
}

int64_t ledgers_visit(Ledgers *ledgers, bool ends_block)
{
	if (ledgers->waits && (ends_block || monotonic_ns() >= ledgers_next_visit_ns(ledgers)))
		return wait_ledger_visit(ledgers->waits, ends_block);
	return 0;
}

void ledgers_add(Ledgers *ledgers, const RawSample *raw, SampleToWrite *sample)
{
	if (raw->header->kind == RAW_CALL_SITE) {
		if (sample->frame_count)
			call_ledger_add_site(ledgers->calls, raw->site, sample);
	} else if (raw->header->kind == RAW_TIMES) {
		wait_ledger_add_times(ledgers->waits, sample, raw->times);
	} else {
		sample->kind = raw->header->kind == RAW_BLOCKED ? SAMPLE_BLOCKED : SAMPLE_RUNNABLE;
		wait_ledger_add_stack(ledgers->waits, sample);
	}
}

static void follow_all_processes(Ledgers *ledgers, int64_t now_ns)
{
	g_autoptr(GList) processes = process_table_list(ledgers->config.processes);

	probe_set_sweep(ledgers->probes);
	for (const GList *link = processes; link; link = link->next) {
		Process *process = link->data;

		if (now_ns - process->known_since_ns <= MIN_PROBED_AGE_NS)
			continue;
		/* An idle process has no sample for which its code would be read. */
		if (process->has_unread_code)
			process = process_table_track(ledgers->config.processes, process->pid,
			                              process->image);
		if (process)
			probe_set_follow(ledgers->probes, process);
	}
}

void ledgers_end_block(Ledgers *ledgers, int64_t now_ns, bool is_last)
{
	if (ledgers->waits)
		wait_ledger_settle(ledgers->waits, is_last ? INT64_MAX : now_ns - MAX_SILENCE_NS);
	if (!ledgers->calls)
		return;
	call_ledger_collect(ledgers->calls, now_ns, is_last);
	if (is_last)
		probe_set_finish(ledgers->probes);
	else
		follow_all_processes(ledgers, now_ns);
}
