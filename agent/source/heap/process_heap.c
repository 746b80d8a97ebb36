#include "agent/source/heap/process_heap.h"

#include "agent/process/procfs.h"
#include "agent/source/heap/mapping_calls.h"
#include "agent/source/inventory.h"
#include "common/base/clock.h"
#include "common/base/units.h"

/* By then a program has mapped its libraries. */
#define STARTING_NS (500 * NS_PER_MS)

/* An end is noticed up to a block late. */
#define SHORT_LIFE_NS (4 * NS_PER_SECOND)
#define MUCH_UNCOVERED 0.3

enum { MAX_WARNINGS = 8, TIME_PER_AUDIT_TIME = 50, LEAST_UNEXPLAINED = 8 << 20 };

typedef enum {
	NO_ALLOCATOR,
	UNFOLLOWED_CALLS,
	NO_PROBES,
	IN_WINDOWS,
	DENSE,
	UNCOVERED,
	UNEXPLAINED
} Warning;

/* Once for each kind, and only for the first few processes. */
static void G_GNUC_PRINTF(3, 4) warn(ProcessHeap *heap, Warning kind, const char *format, ...)
{
	va_list arguments;

	if (heap->warned & 1 << kind || g_hash_table_size(heap->host->warnings) == MAX_WARNINGS)
		return;
	heap->warned |= 1 << kind;
	va_start(arguments, format);
	g_autofree char *rest = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	char *text = g_strdup_printf("--heap: %s %s", heap->name, rest);

	g_hash_table_add(heap->host->warnings, text);
	tally_advise(heap->host->tally, text);
}

ProcessHeap *process_heap_new(HeapHost *host, pid_t pid, uint32_t number)
{
	ProcessHeap *heap = g_new0(ProcessHeap, 1);
	double growth;

	heap->host = host;
	heap->pid = pid;
	heap->number = number;
	heap->name = procfs_name(pid) ?: g_strdup("a process");
	heap->since_ns = monotonic_ns();
	for (size_t kind = 0; kind < WATCH_KINDS; kind++)
		heap->journals[kind] = journal_new(&host->journals);
	low_water_follow(&heap->low_water, pid, &growth);
	return heap;
}

/* Their modules stay known for as long as they are looked at, even after the process has ended. */
static void keep_allocators(ProcessHeap *heap, GArray *allocators)
{
	for (guint i = 0; allocators && i < allocators->len; i++)
		g_array_index(allocators, FoundAllocator, i).module->users++;
	for (guint i = 0; heap->allocators && i < heap->allocators->len; i++)
		module_table_release(heap->host->modules,
		                     g_array_index(heap->allocators, FoundAllocator, i).module);
	g_clear_pointer(&heap->allocators, g_array_unref);
	heap->allocators = allocators;
}

void process_heap_free(ProcessHeap *heap)
{
	for (size_t kind = 0; kind < WATCH_KINDS; kind++)
		journal_clear(&heap->journals[kind]);
	keep_allocators(heap, NULL);
	g_free(heap->name);
	g_free(heap);
}

static void use_plan(ProcessHeap *heap, enum watch_kind kind, ProbePlan *plan)
{
	Keeper *keeper = heap->host->journals.keeper;
	Watch **watch = &heap->journals[kind].watch;

	if (!probe_plan_digest(plan))
		probe_plan_unref(plan);
	else if (*watch)
		keeper_replace_plan(keeper, *watch, plan);
	else if (!(*watch = keeper_add(keeper, kind, heap->pid, heap->number, plan,
	                               heap->is_launched)))
		warn(heap, NO_PROBES, "is not watched, since %d processes are already",
		     MAX_WATCHES / WATCH_KINDS);
}

void process_heap_follow(ProcessHeap *heap, const Process *process, bool has_runtime_heap)
{
	HeapHost *host = heap->host;

	if (heap->allocators && heap->space_version == process->space.version)
		return;
	heap->space_version = process->space.version;
	heap->has_runtime_heap = has_runtime_heap;
	keep_allocators(heap, allocators_find(process));

	ProbePlan *objects = probe_plan_new(), *mappings = probe_plan_new();

	for (guint i = 0; i < heap->allocators->len; i++) {
		const FoundAllocator *found = &g_array_index(heap->allocators, FoundAllocator, i);

		if (!module_is_open(found->module) ||
		    !probe_plan_add(objects, host->places, found->module, found->functions))
			warn(heap, UNFOLLOWED_CALLS,
			     "has a build of %s in which some functions cannot be probed, so their "
			     "allocations are missing",
			     allocator_name(found));
	}
	if (!has_runtime_heap)
		mapping_calls_plan(host->mapping_calls, process, heap->allocators, host->places,
		                   mappings);
	use_plan(heap, WATCH_MALLOC, objects);
	use_plan(heap, WATCH_MMAP, mappings);
}

void process_heap_follow_fork(ProcessHeap *heap)
{
	for (size_t kind = 0; kind < WATCH_KINDS; kind++)
		if (heap->journals[kind].watch)
			keeper_follow_fork(heap->host->journals.keeper, heap->journals[kind].watch);
}

void process_heap_follow_exit(ProcessHeap *heap, pid_t tid)
{
	for (size_t kind = 0; kind < WATCH_KINDS; kind++)
		if (heap->journals[kind].watch)
			keeper_follow_exit(heap->host->journals.keeper, heap->journals[kind].watch,
			                   tid);
}

void process_heap_add(ProcessHeap *heap, uint32_t slot, const SampleToWrite *sample)
{
	Books *books = heap->host->journals.books;
	bool is_mapping = books->slots[slot].watch_kind == WATCH_MMAP;
	SampleToWrite caller = *sample;

	/* The leaf is the probed function. */
	if (caller.frame_count > 1) {
		caller.frames++;
		caller.frame_count--;
	}
	if (is_mapping && mapping_is_for_allocator(&caller, heap->allocators))
		books_empty(books, slot);
	else
		journal_add_allocation(&heap->journals[is_mapping], slot, &caller);
}

static void warn_of_watches(ProcessHeap *heap, int64_t now_ns, bool is_last)
{
	if (!heap->allocators->len && !heap->has_runtime_heap &&
	    now_ns - heap->since_ns > STARTING_NS)
		warn(heap, NO_ALLOCATOR,
		     "has no allocator that can be found, so its allocations are missing; a static "
		     "program needs its symbols");
	for (size_t kind = 0; kind < WATCH_KINDS; kind++) {
		const Watch *watch = heap->journals[kind].watch;
		WatchReport report = watch ? keeper_report(heap->host->journals.keeper, watch)
		                           : (WatchReport){ 0 };

		if (report.error == EPERM || report.error == EACCES)
			warn(heap, NO_PROBES,
			     "may not be probed; run with sudo, or grant CAP_SYS_ADMIN");
		else if (report.error && report.error != ESRCH && report.error != ENOENT)
			warn(heap, NO_PROBES, "cannot be probed: %s", g_strerror(report.error));
		if (is_last && report.uncovered > MUCH_UNCOVERED &&
		    now_ns - heap->since_ns > SHORT_LIFE_NS)
			warn(heap, UNCOVERED,
			     "had no window in the last %.0f%% of its time, whose allocations are "
			     "missing",
			     100 * report.uncovered);
		if (report.has_gaps)
			warn(heap, IN_WINDOWS,
			     "allocates too fast to follow in 5%% of its CPU time, so it is "
			     "watched in windows: amounts are scaled up from those, and what may "
			     "have been freed between them does not count as in use");
		if (report.is_dense)
			warn(heap, DENSE,
			     "allocates so often that probes hide its own pace: rely on the "
			     "shares, since totals can be off by a factor of two or more");
	}
}

static void write_inventory(ProcessHeap *heap, int64_t now_ns)
{
	g_autoptr(GArray) holdings = g_array_new(FALSE, FALSE, sizeof(Holding));
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), wait_ns = 0;
	AuditOutcome outcome;

	if (!audit_heap(heap->pid, heap->journals, heap->allocators, &heap->low_water, holdings,
	                &outcome))
		return;
	int64_t taken_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;

	if (holdings->len || heap->has_holdings)
		wait_ns = inventory_write(heap->host->journals.writer, heap->pid, HEAP_OF_MALLOC,
		                          now_ns, holdings);
	heap->audited = outcome;
	heap->has_holdings = holdings->len;
	heap->inventory_due_ns = now_ns + MAX(wait_ns, TIME_PER_AUDIT_TIME * taken_ns);
}

void process_heap_write(ProcessHeap *heap, int64_t now_ns, bool is_last)
{
	const AuditOutcome *audited = &heap->audited;
	bool has_objects = heap->has_holdings;

	for (Journal *journal = heap->journals; journal < heap->journals + WATCH_KINDS; journal++) {
		journal_post(journal);
		ledger_take_frees(journal->ledger);
		has_objects |= !ledger_is_empty(journal->ledger);
	}
	warn_of_watches(heap, now_ns, is_last);
	if (has_objects && (is_last || now_ns >= heap->inventory_due_ns))
		write_inventory(heap, now_ns);
	if (is_last && heap->warned & 1 << IN_WINDOWS &&
	    audited->unexplained > MAX(audited->growth / 2, LEAST_UNEXPLAINED))
		warn(heap, UNEXPLAINED,
		     "grew by %s, and %s of that is not traced to objects that are surely in use",
		     format_bytes(audited->growth).text, format_bytes(audited->unexplained).text);
}

void process_heap_write_empty(ProcessHeap *heap, int64_t now_ns)
{
	g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(Holding));

	for (size_t kind = 0; kind < WATCH_KINDS; kind++)
		journal_post(&heap->journals[kind]);
	if (heap->has_holdings)
		inventory_write(heap->host->journals.writer, heap->pid, HEAP_OF_MALLOC, now_ns,
		                none);
	heap->has_holdings = false;
}
