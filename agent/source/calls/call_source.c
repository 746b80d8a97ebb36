/* How often functions are called, and by whom: exact counts from probes at their entries. */
#include "agent/source/calls/call_ledger.h"
#include "agent/source/calls/code_copiers.h"
#include "agent/source/calls/probe.h"
#include "agent/source/source.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/trace/metrics.h"

/* Probes take long to set and to remove, so the many short children of a target get none. */
#define MIN_PROBED_AGE_NS (500 * NS_PER_MS)

enum { MAX_CALL_SITES = 65536 };

typedef struct {
	const SourceHost *host;
	ProbeSet *probes;
	CallLedger *ledger;
	GArray *first_pids;
} Calls;

static bool check_options(const GivenOptions *options, GError **error)
{
	for (char **request = options->values[OPTION_CALLS]; *request; request++)
		if (!**request || **request == ':')
			return fail(error, ERROR_USAGE,
			            "--calls: '%s' is not MODULE or MODULE:GLOB", *request);
	return true;
}

static void choose_programs(struct sampler_bpf *bpf, bool is_on)
{
	bpf_program__set_autoload(bpf->progs.count_call, is_on);
	bpf_program__set_autoload(bpf->progs.count_call_singly, is_on && probes_come_in_bulk());
	if (is_on)
		probes_prepare_program(bpf->progs.count_call);
	bpf_map__set_autocreate(bpf->maps.call_counts, is_on);
	bpf_map__set_max_entries(bpf->maps.call_counts, MAX_CALL_SITES);
}

static void *start(const SourceHost *host, G_GNUC_UNUSED GError **error)
{
	Calls *calls = g_new0(Calls, 1);

	calls->host = host;
	calls->probes = probe_set_new(&(ProbeSetConfig){
		host->options->values[OPTION_CALLS], host->sampler, tally_advise, host->tally });
	calls->ledger = call_ledger_new(&(CallLedgerConfig){
		.sampler = host->sampler,
		.probes = calls->probes,
		.writer = host->tally->writer,
		.modules = host->modules,
		.unknown = frame_names_unknown_key(host->names),
	});
	return calls;
}

static void free_calls(void *state)
{
	Calls *calls = state;

	call_ledger_free(calls->ledger);
	probe_set_free(calls->probes);
	g_clear_pointer(&calls->first_pids, g_array_unref);
	g_free(calls);
}

static GPtrArray *first_processes(const Calls *calls)
{
	GPtrArray *processes = g_ptr_array_new();

	for (guint i = 0; i < calls->first_pids->len; i++) {
		Process *process = process_table_find(calls->host->processes,
		                                      g_array_index(calls->first_pids, pid_t, i));

		if (process)
			g_ptr_array_add(processes, process);
	}
	return processes;
}

/* Such a command is probed as a child is: once it has had time to copy its code. */
static bool must_start_unprobed(const Calls *calls)
{
	return calls->host->target->kind == TARGET_COMMAND &&
	       may_copy_its_code(g_array_index(calls->first_pids, pid_t, 0));
}

static bool attach(void *state, GArray *pids, GError **error)
{
	Calls *calls = state;
	const TargetOptions *target = calls->host->target;

	calls->first_pids = g_array_ref(pids);
	if (must_start_unprobed(calls))
		return true;
	if (target->kind == TARGET_COMMAND)
		return probe_set_attach_ahead(calls->probes, g_array_index(pids, pid_t, 0),
		                              target->command[0], error);
	g_autoptr(GPtrArray) processes = first_processes(calls);
	return probe_set_attach(calls->probes, processes, error);
}

static void follow_new_code(void *state)
{
	Calls *calls = state;

	if (must_start_unprobed(calls))
		return;
	g_autoptr(GPtrArray) processes = first_processes(calls);
	for (guint i = 0; i < processes->len; i++)
		probe_set_follow(calls->probes, processes->pdata[i]);
}

static void observe(void *state, const ProcessEvent *event)
{
	if (event->kind == EVENT_FORK && event->tid == event->pid)
		probe_set_note_fork(((Calls *)state)->probes, event->parent_pid);
}

static int64_t due_ns(const void *state)
{
	return probe_set_clearing_due_ns(((const Calls *)state)->probes);
}

static void wake(void *state, G_GNUC_UNUSED bool ends_block)
{
	probe_set_clear_forks(((Calls *)state)->probes);
}

static void take_site(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Calls *calls = state;
	Cursor payload = raw->payload;
	const struct call_site *site = cursor_bytes(&payload, sizeof *site);

	if (sample->end == STACK_OVER_BUDGET)
		tally_warn_of_budget(calls->host->tally);
	if (site && sample->frame_count)
		call_ledger_add_site(calls->ledger, site, sample);
}

static void follow_all_processes(Calls *calls, int64_t now_ns)
{
	ProcessTable *table = calls->host->processes;
	g_autoptr(GList) processes = process_table_list(table);

	probe_set_sweep(calls->probes);
	for (const GList *link = processes; link; link = link->next) {
		Process *process = link->data;

		if (now_ns - process->known_since_ns <= MIN_PROBED_AGE_NS)
			continue;
		/* An idle process has no sample for which its code would be read. */
		if (process->has_unread_code)
			process = process_table_track(table, process->pid, process->image);
		if (process)
			probe_set_follow(calls->probes, process);
	}
}

static void end_block(void *state, int64_t now_ns, bool is_last)
{
	Calls *calls = state;

	call_ledger_collect(calls->ledger, now_ns, is_last);
	if (is_last)
		probe_set_finish(calls->probes);
	else
		follow_all_processes(calls, now_ns);
}

static const RecordTaker records[] = {
	/* There is a limit to the number of sites, and so to what they cost. */
	{ RAW_CALL_SITE, { .is_kept = true, .is_told_once = true }, take_site, NULL },
};

const Source call_source = {
	.option = OPTION_CALLS,
	.check_options = check_options,
	.check_kernel = probes_check_kernel,
	.metrics = CALL_METRICS,
	.metric_count = G_N_ELEMENTS(CALL_METRICS),
	.choose_programs = choose_programs,
	.start = start,
	.free = free_calls,
	.attach = attach,
	.follow_new_code = follow_new_code,
	.due_ns = due_ns,
	.wake = wake,
	.observe = observe,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.end_block = end_block,
};
