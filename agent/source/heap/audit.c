#include "agent/source/heap/audit.h"

#include "agent/process/procfs.h"
#include "agent/source/heap/books/print.h"
#include "common/base/clock.h"

enum { USUAL_STACK_KIB = 8192 };

typedef struct {
	uint64_t start;
	uint64_t end;
} Range;

typedef struct {
	ProcessMemory memory;
	GArray *allocators;
	GArray *writable; /* of Range, read at first need */
} Looker;

bool low_water_follow(LowWater *low, pid_t pid, double *growth)
{
	pid_t thread = procfs_live_thread(pid);
	/* Memory that is allocated and never touched is only in the second. */
	LowWater now = { procfs_status_field(thread, "RssAnon") +
		                 procfs_status_field(thread, "VmSwap"),
		         procfs_status_field(thread, "VmData"), 0 };

	if (!thread || now.mapped <= 0)
		return false;
	/* Stacks are in it too, and nobody allocates those. */
	low->threads = low->threads ?: procfs_status_field(thread, "Threads");
	now.mapped -=
		USUAL_STACK_KIB * MAX(procfs_status_field(thread, "Threads") - low->threads, 0);
	low->resident = low->mapped ? MIN(low->resident, now.resident) : now.resident;
	low->mapped = low->mapped ?: now.mapped;
	*growth = 1024.0 * (double)MAX(now.resident - low->resident, now.mapped - low->mapped);
	return true;
}

/* With several allocators, it is in use if its own says so. */
static Looks look_at_object(void *context, uint64_t address, uint64_t size, uint64_t print)
{
	Looker *looker = context;
	uint64_t print_now = print_of_contents(&looker->memory, address, size);
	Looks looks = LOOKS_FREED;

	for (guint i = 0; print_now && i < looker->allocators->len; i++) {
		ObjectState state =
			allocator_look(&g_array_index(looker->allocators, FoundAllocator, i),
		                       &looker->memory, address, size);

		if (state == OBJECT_IN_USE)
			return print_now == print ? LOOKS_UNCHANGED : LOOKS_CHANGED;
		if (state == OBJECT_UNKNOWN && looker->allocators->len == 1)
			looks = LOOKS_CHANGED;
	}
	return looks;
}

static void add_writable(void *ranges, const MappedRange *mapping)
{
	if (mapping->is_writable)
		g_array_append_vals(ranges, &(Range){ mapping->start, mapping->end }, 1);
}

static int find_in_range(const void *key, const void *element)
{
	const uint64_t *address = key;
	const Range *range = element;

	return (*address >= range->end) - (*address < range->start);
}

static bool is_writable(const Looker *looker, uint64_t address)
{
	return looker->writable->len &&
	       bsearch(&address, looker->writable->data, looker->writable->len, sizeof(Range),
	               find_in_range);
}

static Looks look_at_mapping(void *context, uint64_t address, uint64_t size,
                             G_GNUC_UNUSED uint64_t print)
{
	Looker *looker = context;

	if (!looker->writable) {
		looker->writable = g_array_new(FALSE, FALSE, sizeof(Range));
		procfs_read_all_mappings(procfs_live_thread(looker->memory.thread), add_writable,
		                         looker->writable);
	}
	return is_writable(looker, address + size / 2) ? LOOKS_UNCHANGED : LOOKS_FREED;
}

static Audit begin_audit(Journal *journal, Looker *looker, enum watch_kind kind)
{
	int64_t now_ns = monotonic_ns();

	/* First, so that a window which is still endless has seen all frees up to here. */
	ledger_take_frees(journal->ledger);
	WatchReport report = journal->watch ? keeper_report(journal->host->keeper, journal->watch)
	                                    : (WatchReport){ 0 };

	return (Audit){ report.endless_window,
		        report.duty,
		        now_ns,
		        &looker->memory,
		        kind == WATCH_MMAP ? look_at_mapping : look_at_object,
		        looker };
}

bool audit_heap(pid_t pid, Journal journals[WATCH_KINDS], GArray *allocators, LowWater *low,
                GArray *holdings, AuditOutcome *outcome)
{
	Looker looker = { process_memory_of(pid), allocators, NULL };
	Audit objects = begin_audit(&journals[WATCH_MALLOC], &looker, WATCH_MALLOC);
	Audit mappings = begin_audit(&journals[WATCH_MMAP], &looker, WATCH_MMAP);
	double later_growth;

	*outcome = (AuditOutcome){ 0 };
	low_water_follow(low, pid, &outcome->growth);
	outcome->unexplained = outcome->growth;
	bool has_looked = ledger_audit(journals[WATCH_MMAP].ledger, &mappings,
	                               &outcome->unexplained, holdings);

	has_looked |= ledger_audit(journals[WATCH_MALLOC].ledger, &objects, &outcome->unexplained,
	                           holdings);
	g_clear_pointer(&looker.writable, g_array_unref);
	return !has_looked || low_water_follow(low, pid, &later_growth);
}
