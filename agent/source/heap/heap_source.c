/* What processes allocate and still hold, from probes in their allocators. */
#include "agent/probe/probe_group.h"
#include "agent/source/calls/code_copiers.h"
#include "agent/source/heap/mapping_calls.h"
#include "agent/source/heap/process_heap.h"
#include "agent/source/inventory.h"
#include "agent/source/source.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"
#include "common/base/error.h"

/* Setting probes takes time, so the many short children of a target get none. */
#define LEAST_CHILD_AGE_NS (100 * NS_PER_MS)
#define LEAST_COPIER_AGE_NS (500 * NS_PER_MS)
/* A child that ends with the recording keeps what it held. */
#define ENDED_CHILD_NS (2 * NS_PER_SECOND)

typedef struct {
	const SourceHost *host;
	Books books;
	HeapHost heap_host;
	GHashTable *by_pid;
	GHashTable *by_number;
	GArray *first_pids;
	GArray *ended; /* of Ended, the earliest first */
	uint32_t last_number;
	int64_t search_due_ns;
	int64_t block_start_ns;
	uint64_t told_losses;
	uint64_t unplaced;
	bool is_stopped;
} Heaps;

typedef struct {
	pid_t pid;
	int64_t time_ns;
} Ended;

static void choose_programs(struct sampler_bpf *bpf, bool is_on)
{
	struct bpf_map *maps[] = { bpf->maps.heap_objects, bpf->maps.heap_slots,
		                   bpf->maps.heap_watches, bpf->maps.heap_bell,
		                   bpf->maps.heap_threads };

	bpf_program__set_autoload(bpf->progs.watch_heap, is_on);
	bpf_program__set_autoload(bpf->progs.watch_heap_singly, is_on && probes_come_in_bulk());
	bpf_program__set_autoload(bpf->progs.visit_heap_thread, is_on);
	bpf_program__set_autoattach(bpf->progs.visit_heap_thread, false);
	if (is_on)
		probes_prepare_program(bpf->progs.watch_heap);
	for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
		bpf_map__set_autocreate(maps[i], is_on);
	bpf_map__set_max_entries(bpf->maps.heap_objects, HEAP_OBJECT_SLOTS);
	bpf_map__set_max_entries(bpf->maps.heap_slots, HEAP_OBJECT_SLOTS);
	bpf_map__set_max_entries(bpf->maps.heap_watches, MAX_WATCHES);
}

static void *start(const SourceHost *host, GError **error)
{
	const struct sampler_bpf *bpf = sampler_programs(host->sampler);
	struct heap_object *slots = sampler_share_array(host->sampler, bpf->maps.heap_objects);
	Keeper *keeper = slots ? keeper_new(host->sampler, slots) : NULL;

	if (!keeper) {
		error_set_from_errno(error, "--heap: its tables cannot be shared with the kernel");
		return NULL;
	}
	Heaps *heaps = g_new0(Heaps, 1);

	heaps->host = host;
	heaps->books.slots = slots;
	heaps->books.slots_by_address = bpf_map__fd(bpf->maps.heap_slots);
	heaps->books.stacks = heap_stacks_new(host->modules);
	heaps->books.ledgers = g_ptr_array_new();
	heaps->heap_host =
		(HeapHost){ { &heaps->books, keeper, host->tally->writer },
		            host->tally,
		            host->modules,
		            probe_places_new(),
		            mapping_calls_new(),
		            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	heaps->by_pid = g_hash_table_new(NULL, NULL);
	heaps->by_number =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_heap_free);
	heaps->ended = g_array_new(FALSE, FALSE, sizeof(Ended));
	heaps->search_due_ns = INT64_MAX;
	return heaps;
}

static void free_heaps(void *state)
{
	Heaps *heaps = state;

	g_hash_table_unref(heaps->by_number);
	g_hash_table_unref(heaps->by_pid);
	keeper_free(heaps->heap_host.journals.keeper);
	g_hash_table_unref(heaps->heap_host.places);
	g_hash_table_unref(heaps->heap_host.mapping_calls);
	g_hash_table_unref(heaps->heap_host.warnings);
	heap_stacks_clear(&heaps->books.stacks);
	g_ptr_array_unref(heaps->books.ledgers);
	g_clear_pointer(&heaps->first_pids, g_array_unref);
	g_array_unref(heaps->ended);
	g_free(heaps);
}

static ProcessHeap *heap_of(const Heaps *heaps, pid_t pid)
{
	return g_hash_table_lookup(heaps->by_pid, GINT_TO_POINTER(pid));
}

static bool is_first(const Heaps *heaps, pid_t pid)
{
	for (guint i = 0; i < heaps->first_pids->len; i++)
		if (g_array_index(heaps->first_pids, pid_t, i) == pid)
			return true;
	return false;
}

static ProcessHeap *begin_heap(Heaps *heaps, const Process *process, int64_t now_ns)
{
	int64_t age_ns = now_ns - process->known_since_ns;
	bool is_child = !is_first(heaps, process->pid);
	bool is_launched = !is_child && heaps->host->target->kind == TARGET_COMMAND;

	if ((is_child && age_ns < LEAST_CHILD_AGE_NS) ||
	    ((is_child || is_launched) && age_ns < LEAST_COPIER_AGE_NS &&
	     may_copy_its_code(process->pid))) {
		heaps->search_due_ns = MIN(heaps->search_due_ns, now_ns + LEAST_CHILD_AGE_NS / 2);
		return NULL;
	}
	ProcessHeap *heap = process_heap_new(&heaps->heap_host, process->pid, ++heaps->last_number);

	heap->is_launched = is_launched;
	g_hash_table_insert(heaps->by_pid, GINT_TO_POINTER(heap->pid), heap);
	g_hash_table_insert(heaps->by_number, GUINT_TO_POINTER(heap->number), heap);
	return heap;
}

/* Without `is_thorough`, it passes over those that are watched already. */
static void search_processes(Heaps *heaps, bool is_thorough)
{
	const SourceHost *host = heaps->host;
	g_autoptr(GList) processes = process_table_list(host->processes);
	int64_t now_ns = monotonic_ns();

	heaps->search_due_ns = INT64_MAX;
	for (const GList *link = processes; link && !heaps->is_stopped; link = link->next) {
		Process *process = link->data;
		ProcessHeap *heap = heap_of(heaps, process->pid);

		if (process->is_launcher || process->is_gone || process->pid == getpid() ||
		    budget_is_spent(host->budget) ||
		    (heap && !is_thorough && now_ns - heap->since_ns > LEAST_CHILD_AGE_NS))
			continue;
		/* An idle process has no sample for which its code would be read. */
		if (process->has_unread_code)
			process =
				process_table_track(host->processes, process->pid, process->image);
		if (process && (heap || (heap = begin_heap(heaps, process, now_ns))))
			process_heap_follow(heap, process,
			                    runtime_set_has_heap(host->runtimes, process));
	}
}

static bool attach(void *state, GArray *pids, G_GNUC_UNUSED GError **error)
{
	Heaps *heaps = state;

	heaps->first_pids = g_array_ref(pids);
	heaps->block_start_ns = monotonic_ns();
	search_processes(heaps, true);
	return true;
}

static void follow_new_code(void *state)
{
	search_processes(state, false);
}

static int64_t due_ns(const void *state)
{
	return ((const Heaps *)state)->search_due_ns;
}

static void wake(void *state, G_GNUC_UNUSED bool ends_block)
{
	if (monotonic_ns() >= due_ns(state))
		search_processes(state, false);
}

static void forget_heap(Heaps *heaps, ProcessHeap *heap)
{
	g_hash_table_remove(heaps->by_pid, GINT_TO_POINTER(heap->pid));
	g_hash_table_remove(heaps->by_number, GUINT_TO_POINTER(heap->number));
}

static void observe(void *state, const ProcessEvent *event)
{
	Heaps *heaps = state;
	bool is_fork = event->kind == EVENT_FORK && event->pid == event->tid;
	ProcessHeap *heap = heap_of(heaps, event->pid);
	ProcessHeap *parent = is_fork ? heap_of(heaps, event->parent_pid) : NULL;

	if (parent)
		process_heap_follow_fork(parent);
	if (heap && event->kind == EVENT_EXIT)
		process_heap_follow_exit(heap, event->tid);
	if (heap && (is_fork || event->kind == EVENT_EXEC)) {
		process_heap_write_empty(heap, event->time_ns);
		forget_heap(heaps, heap);
	}
}

static void take_allocation(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Heaps *heaps = state;
	const struct heap_object *object = books_claim(&heaps->books, raw->header->object);
	ProcessHeap *heap =
		object ? g_hash_table_lookup(heaps->by_number, GUINT_TO_POINTER(object->heap))
		       : NULL;

	if (sample->end == STACK_OVER_BUDGET)
		tally_warn_of_budget(heaps->host->tally);
	if (heap)
		process_heap_add(heap, raw->header->object, sample);
	else if (object)
		books_empty(&heaps->books, raw->header->object);
}

static void take_unplaced(void *state, G_GNUC_UNUSED const RawSample *raw)
{
	((Heaps *)state)->unplaced++;
}

static void take_unmapping(void *state, const RawSample *raw, G_GNUC_UNUSED SampleToWrite *sample)
{
	Heaps *heaps = state;
	Cursor payload = raw->payload;
	const struct heap_unmapping *unmapping = cursor_bytes(&payload, sizeof *unmapping);
	ProcessHeap *heap =
		unmapping ? g_hash_table_lookup(heaps->by_number, GUINT_TO_POINTER(unmapping->heap))
			  : NULL;

	if (heap)
		journal_add_unmapping(&heap->journals[WATCH_MMAP], unmapping);
}

static void wind_down(void *state)
{
	Heaps *heaps = state;

	heaps->is_stopped = true;
	keeper_wind_down(heaps->heap_host.journals.keeper);
}

static void tell_losses(Heaps *heaps, int64_t now_ns)
{
	uint64_t losses =
		sampler_programs(heaps->host->sampler)->bss->lost_allocations + heaps->unplaced;

	if (losses > heaps->told_losses)
		tally_add_loss(heaps->host->tally,
		               &(TraceLoss){ LOSS_BUFFER_FULL, losses - heaps->told_losses,
		                             heaps->block_start_ns, .to_ns = now_ns });
	heaps->told_losses = losses;
	heaps->block_start_ns = now_ns;
}

static void empty_ended_children(Heaps *heaps, int64_t now_ns)
{
	g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(Holding));
	guint done = 0;

	for (; done < heaps->ended->len; done++) {
		const Ended *ended = &g_array_index(heaps->ended, Ended, done);

		if (now_ns - ended->time_ns < ENDED_CHILD_NS)
			break;
		if (!heap_of(heaps, ended->pid))
			inventory_write(heaps->host->tally->writer, ended->pid, HEAP_OF_MALLOC,
			                now_ns, none);
	}
	g_array_remove_range(heaps->ended, 0, done);
}

static void end_block(void *state, int64_t now_ns, bool is_last)
{
	Heaps *heaps = state;
	g_autoptr(GList) all = g_hash_table_get_values(heaps->by_number);

	for (const GList *link = all; link; link = link->next) {
		ProcessHeap *heap = link->data;
		const Process *process = process_table_find(heaps->host->processes, heap->pid);
		bool has_ended = !process || process->is_gone;

		process_heap_write(heap, now_ns, is_last || has_ended);
		if (has_ended && heap->has_holdings && !is_first(heaps, heap->pid))
			g_array_append_vals(heaps->ended, &(Ended){ heap->pid, now_ns }, 1);
		if (has_ended)
			forget_heap(heaps, heap);
	}
	tell_losses(heaps, now_ns);
	empty_ended_children(heaps, now_ns);
	ledgers_thin(&heaps->books);
	books_sweep(&heaps->books);
	search_processes(heaps, true);
}

static const RecordTaker records[] = {
	{ RAW_ALLOCATION, { .is_kept = true }, take_allocation, take_unplaced },
	{ RAW_UNMAPPING, { .is_absent = true }, take_unmapping, NULL },
};

const Source heap_source = {
	.option = OPTION_HEAP,
	.check_kernel = probes_check_kernel,
	.metrics = HEAP_METRICS,
	.metric_count = G_N_ELEMENTS(HEAP_METRICS),
	.takes_spare_walks = true,
	.choose_programs = choose_programs,
	.start = start,
	.free = free_heaps,
	.attach = attach,
	.follow_new_code = follow_new_code,
	.due_ns = due_ns,
	.wake = wake,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.observe = observe,
	.wind_down = wind_down,
	.end_block = end_block,
};
