/*
 * The heaps that runtimes profile themselves. It has no program in the kernel: it reads each
 * process's profile again and again, as often as its share of the budget allows.
 */
#include <errno.h>
#include <signal.h>

#include "agent/process/procfs.h"
#include "agent/source/inventory.h"
#include "agent/source/runtime_heap/site_ledger.h"

#define SHARE_OF_BUDGET 0.25
#define SLICE_NS (5 * NS_PER_MS) /* samples wait meanwhile */
/* What a process allocates after its last reading is lost, so that is kept to a part of its time.
 */
#define PART_OF_AGE 0.02
#define MOST_REST_NS (2 * NS_PER_SECOND)
#define NOTABLE_LOSS_NS NS_PER_SECOND
#define LEAST_INTERVAL_NS (5 * NS_PER_MS)
#define MOST_INTERVAL_NS (200 * NS_PER_MS)

/* A process that has such a heap. */
typedef struct {
	KeptSample who;     /* with no stack */
	SiteLedger *ledger; /* NULL if its heap cannot be read */
	int64_t found_ns;
	int64_t read_ns;   /* when its last whole reading ended */
	int64_t failed_ns; /* since when it has been unreadable, or 0 */
	int64_t next_read_ns;
	int64_t next_inventory_ns;
	int64_t cost_ns; /* of this reading, as far as no pause has made up for it */
	bool is_reading;
	bool was_listed;
} Owner;

typedef struct {
	const SourceHost *host;
	GHashTable *owners; /* by PID */
	GHashTable
		*newcomers; /* PIDs that have just begun a program, which is yet to be looked at */
	int64_t start_ns;
} Heaps;

static void owner_free(void *pointer)
{
	Owner *owner = pointer;

	g_clear_pointer(&owner->ledger, site_ledger_free);
	kept_sample_clear(&owner->who);
	g_free(owner);
}

static void *start(const SourceHost *host, G_GNUC_UNUSED GError **error)
{
	Heaps heaps = { .host = host,
		        .owners = g_hash_table_new_full(NULL, NULL, NULL, owner_free),
		        .newcomers = g_hash_table_new(NULL, NULL) };

	return g_memdup2(&heaps, sizeof heaps);
}

static void free_heaps(void *state)
{
	Heaps *heaps = state;

	g_hash_table_unref(heaps->owners);
	g_hash_table_unref(heaps->newcomers);
	g_free(heaps);
}

/* A target is, unless it was in the cgroup before the recording. */
static bool is_listed(const Heaps *heaps, pid_t pid)
{
	return pid_set_has(&sampler_tables(heaps->host->sampler)->targets, pid);
}

/* NULL if it has no such heap. A fork has only a copy, for the moment before its exec. */
static Owner *adopt(Heaps *heaps, pid_t pid)
{
	const SourceHost *host = heaps->host;
	void *key = GINT_TO_POINTER(pid);
	const Process *process = process_table_find(host->processes, pid);
	Owner *owner = g_hash_table_lookup(heaps->owners, key);

	if (owner || !process || process->is_fork || !runtime_set_has_heap(host->runtimes, process))
		return owner;
	g_autofree char *name = procfs_name(pid);

	if (!name)
		return NULL;
	bool is_fresh = g_hash_table_contains(heaps->newcomers, key) ||
	                !procfs_started_before(pid, heaps->start_ns);
	HeapReader *reader = runtime_set_open_heap(host->runtimes, process);

	owner = g_new0(Owner, 1);
	owner->who.pid = pid;
	g_strlcpy(owner->who.process_name, name, sizeof owner->who.process_name);
	kept_sample_move(&owner->who, &(TraceThread){ .unit = "", .container = "" });
	owner->ledger = reader ? site_ledger_new(host, reader, &owner->who, is_fresh) : NULL;
	owner->was_listed = is_listed(heaps, pid);
	owner->read_ns = owner->found_ns = monotonic_ns();
	g_hash_table_insert(heaps->owners, key, owner);
	return owner;
}

static bool attach(void *state, GArray *pids, G_GNUC_UNUSED GError **error)
{
	Heaps *heaps = state;

	heaps->start_ns = monotonic_ns();
	for (guint i = 0; i < pids->len; i++)
		adopt(heaps, g_array_index(pids, pid_t, i));
	return true;
}

static void note_owner(void *state, G_GNUC_UNUSED const RawSample *raw, SampleToWrite *sample)
{
	const TraceThread *thread = &sample->thread;
	Owner *owner = adopt(state, (pid_t)thread->pid);

	if (!owner)
		return;
	g_strlcpy(owner->who.process_name, thread->process_name, sizeof owner->who.process_name);
	kept_sample_move(&owner->who, thread);
}

static void finish(Owner *owner, int64_t now_ns)
{
	if (owner->ledger)
		site_ledger_finish(owner->ledger, now_ns);
}

static void observe(void *state, const ProcessEvent *event)
{
	Heaps *heaps = state;
	void *key = GINT_TO_POINTER(event->pid);

	if (event->kind != EVENT_EXEC && (event->kind != EVENT_FORK || event->tid != event->pid))
		return;
	Owner *owner = g_hash_table_lookup(heaps->owners, key);

	if (owner && owner->ledger && event->kind == EVENT_EXEC)
		site_ledger_release_all(owner->ledger);
	if (owner)
		finish(owner, monotonic_ns());
	g_hash_table_remove(heaps->owners, key);
	if (event->kind == EVENT_EXEC && is_listed(heaps, event->pid))
		g_hash_table_add(heaps->newcomers, key);
}

static gboolean look_at_newcomer(void *key, G_GNUC_UNUSED void *value, void *state)
{
	Heaps *heaps = state;
	const Process *process = process_table_find(heaps->host->processes, GPOINTER_TO_INT(key));

	return adopt(heaps, GPOINTER_TO_INT(key)) || !process || !process->awaits_executable;
}

/* A short program may be over before its first sample is taken in. */
static void follow_new_code(void *state)
{
	g_hash_table_foreach_remove(((Heaps *)state)->newcomers, look_at_newcomer, state);
}

static HeapProgress visit(Heaps *heaps, Owner *owner, int64_t time_ns, int64_t until_ns)
{
	/* The table forgets all when events are lost, and no sample brings an idle process back. */
	const Process *process =
		process_table_track(heaps->host->processes, (pid_t)owner->who.pid, 0);

	if (!process || !owner->ledger)
		return HEAP_UNREADABLE;
	return site_ledger_read(owner->ledger, &(SiteVisit){ process, time_ns, until_ns,
	                                                     g_hash_table_size(heaps->owners) });
}

/* A reading goes on at once while the budget has savings, and the pause comes after it. */
static int64_t pause_after(const Heaps *heaps, Owner *owner, HeapProgress progress)
{
	const Budget *budget = heaps->host->budget;
	double share = budget->share * SHARE_OF_BUDGET / g_hash_table_size(heaps->owners);
	int64_t earning_ns = (int64_t)((double)owner->cost_ns / share);
	int64_t usual_ns = (int64_t)(PART_OF_AGE * (double)(monotonic_ns() - owner->found_ns));

	if (progress == HEAP_PARTLY_READ && budget_spare_ns(budget))
		return NS_PER_MS;
	/* All but its last slice were paid from savings. */
	earning_ns = MIN(earning_ns, MAX(MOST_REST_NS, (int64_t)(SLICE_NS / share)));
	owner->cost_ns = 0;
	return MAX(earning_ns, CLAMP(usual_ns, LEAST_INTERVAL_NS, MOST_INTERVAL_NS));
}

static bool has_left(const Heaps *heaps, const Owner *owner)
{
	return owner->was_listed && !is_listed(heaps, (pid_t)owner->who.pid);
}

static bool is_gone(const Owner *owner)
{
	return kill((pid_t)owner->who.pid, 0) < 0 && errno == ESRCH;
}

static void advise_of_loss(const Heaps *heaps, const Owner *owner, int64_t now_ns)
{
	if (owner->ledger && (owner->failed_ns ?: now_ns) - owner->read_ns > NOTABLE_LOSS_NS)
		tally_advise(heaps->host->tally,
		             "a process ended while the agent was behind with its heap's many "
		             "stacks, so "
		             "the figures lack its last seconds; raise --budget");
}

/* True if it is an owner no more. */
static gboolean serve(G_GNUC_UNUSED void *key, void *pointer, void *state)
{
	Heaps *heaps = state;
	Owner *owner = pointer;
	int64_t now_ns = monotonic_ns();

	if (now_ns < owner->next_read_ns)
		return FALSE;
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	HeapProgress progress = heaps->host->budget->state == BUDGET_OVERDRAWN
	                                ? HEAP_UNREADABLE
	                                : visit(heaps, owner, now_ns, now_ns + SLICE_NS);

	if (has_left(heaps, owner) || (progress >= HEAP_UNREADABLE && is_gone(owner))) {
		finish(owner, now_ns);
		advise_of_loss(heaps, owner, now_ns);
		return TRUE;
	}
	owner->failed_ns = progress != HEAP_UNREADABLE ? 0 : owner->failed_ns ?: now_ns;
	if (progress == HEAP_READ || progress == HEAP_GIVEN_UP)
		owner->read_ns = now_ns;
	if (progress != HEAP_UNREADABLE)
		owner->is_reading = progress == HEAP_PARTLY_READ;
	owner->cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	owner->next_read_ns = monotonic_ns() + pause_after(heaps, owner, progress);
	return FALSE;
}

static int64_t due_ns(const void *state)
{
	int64_t earliest_ns = INT64_MAX;
	GHashTableIter iterator;
	Owner *owner;

	g_hash_table_iter_init(&iterator, ((const Heaps *)state)->owners);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&owner))
		earliest_ns = MIN(earliest_ns, owner->next_read_ns);
	return earliest_ns;
}

static void wake(void *state, G_GNUC_UNUSED bool ends_block)
{
	follow_new_code(state);
	g_hash_table_foreach_remove(((Heaps *)state)->owners, serve, state);
}

static void end_block(void *state, int64_t now_ns, bool is_last)
{
	Heaps *heaps = state;
	GHashTableIter iterator;
	Owner *owner;

	g_hash_table_iter_init(&iterator, heaps->owners);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&owner)) {
		if (is_last) {
			/* One that has begun has old counts. */
			if (owner->is_reading)
				visit(heaps, owner, now_ns, INT64_MAX);
			if (visit(heaps, owner, now_ns, INT64_MAX) == HEAP_UNREADABLE)
				advise_of_loss(heaps, owner, now_ns);
			finish(owner, now_ns);
		} else if (owner->ledger && now_ns >= owner->next_inventory_ns) {
			owner->next_inventory_ns =
				now_ns + site_ledger_write_inventory(owner->ledger, now_ns);
		}
	}
}

static const RecordTaker records[] = {
	{ RAW_CPU, { .is_absent = true }, note_owner, NULL },
};

const Source runtime_heap_source = {
	.option = OPTION_HEAP,
	.metrics = HEAP_METRICS,
	.metric_count = G_N_ELEMENTS(HEAP_METRICS),
	.start = start,
	.free = free_heaps,
	.attach = attach,
	.follow_new_code = follow_new_code,
	.due_ns = due_ns,
	.wake = wake,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.observe = observe,
	.end_block = end_block,
};
