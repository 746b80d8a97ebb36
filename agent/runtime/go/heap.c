/* A reading counts all buckets, judges them together, and then tells of those that have changed. */
#include "agent/runtime/go/heap.h"

#include <math.h>

#include "agent/runtime/go/bucket_table.h"
#include "agent/runtime/go/heap_stack.h"
#include "common/base/units.h"

enum { FLAG_IN_CYCLE_MINOR = 19 };

/* A program may turn its profile on as it starts. */
#define LEAST_OFF_NS NS_PER_SECOND
/* If less is left out, that is not worth a word. */
#define NOTABLE_BYTES (16 << 20)
#define NOTABLE_PART 0.15

typedef struct {
	HeapReader reader;
	const RuntimeHost *host;
	char *path;
	GoBucketTable table;
	GoHeapStacks *stacks;
	int64_t rate;         /* the last that was not 0 */
	int64_t off_since_ns; /* 0 while it is on */
	double in_marking;    /* as go_survival_update() takes it */
	double bytes_in_use;
	double bytes_unknown; /* from stacks that have no judged object */
	size_t untold;        /* the buckets before this one */
	bool has_given_up;
} GoHeap;

/* Bytes of the buckets that have one stack. */
typedef struct {
	double judged;
	double survivors;
} Kin;

#define FOR_EACH_ENTRY(heap, entry) \
	for (GoEntry * (entry) = go_bucket_table_at(&(heap)->table, 0); \
	     (entry) < go_bucket_table_at(&(heap)->table, (heap)->table.entries->len); (entry)++)

static void advise_of_being_off(const GoHeap *heap)
{
	runtime_advise(heap->host,
	               "%s has Go's heap profile turned off, so %s is missing; build it with "
	               "`runtime.MemProfileRate = 512 * 1024` in main, or with net/http/pprof "
	               "imported",
	               heap->path, heap->rate ? "what it has allocated since" : "its heap");
}

/*
 * Gives the rate of the samples since the last reading, or 0. Where it has changed, the lower one
 * can lose no more than those, while the higher could make them a million times too much.
 */
static int64_t follow_rate(GoHeap *heap)
{
	GoProfile *profile = &heap->table.profile;
	int64_t rate = (int64_t)process_memory_word(&profile->memory, profile->variables.rate);
	int64_t before = heap->rate, now_ns = monotonic_ns();

	if (profile->memory.failed)
		return before;
	heap->off_since_ns = rate > 0 ? 0 : heap->off_since_ns ?: now_ns;
	if (rate <= 0 && now_ns - heap->off_since_ns > LEAST_OFF_NS)
		advise_of_being_off(heap);
	/* The runtime starts with the usual rate even if it is about to turn it off. */
	if (rate > 0 && heap->table.entries->len)
		heap->rate = rate;
	return before ? MIN(before, heap->rate) : heap->rate;
}

static void add_samples(GoEntry *entry, int64_t rate)
{
	const GoCounts *counts = &entry->counts;
	uint64_t sampled = counts->allocated + counts->last_allocated + counts->young;

	if (sampled <= entry->sampled)
		return;
	double chance = rate > 1 && entry->size ? -expm1(-(double)entry->size / (double)rate) : 1;

	entry->allocated += (double)(sampled - entry->sampled) / chance;
	entry->sampled = sampled;
	entry->has_changed = true;
}

/* What so many of its sampled objects stand for. */
static double objects_of(const GoEntry *entry, double sampled)
{
	return sampled > 0 ? sampled * entry->allocated / (double)entry->sampled : 0;
}

static double bytes_of(const GoEntry *entry, double sampled)
{
	return objects_of(entry, sampled) * (double)entry->size;
}

/* If that cannot be told, the cycle is taken to be like the one before. */
static void measure_marking(GoHeap *heap)
{
	double cycle_bytes = 0;
	uint64_t bytes;

	if (!go_profile_read_marking(&heap->table.profile, &bytes))
		return;
	FOR_EACH_ENTRY (heap, entry)
		cycle_bytes += bytes_of(entry, entry->counts.last_allocated);
	if (cycle_bytes > 0)
		heap->in_marking = MIN((double)bytes / cycle_bytes, 1);
}

static void take_collections(GoHeap *heap)
{
	measure_marking(heap);
	FOR_EACH_ENTRY (heap, entry) {
		GoSurvival before = entry->survival;

		go_survival_update(&entry->survival, &entry->counts, heap->in_marking);
		entry->has_changed |= before.judged != entry->survival.judged ||
		                      before.survivors != entry->survival.survivors;
	}
}

/* A new table by the stacks' hashes, for those that have a bucket with no judged object. */
static GHashTable *gather_kin(const GoHeap *heap)
{
	GHashTable *all = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	FOR_EACH_ENTRY (heap, entry)
		if (entry->survival.judged <= 0)
			g_hash_table_insert(all, GUINT_TO_POINTER(entry->stack_hash), NULL);
	FOR_EACH_ENTRY (heap, entry) {
		void *key = GUINT_TO_POINTER(entry->stack_hash);
		Kin *kin;

		if (entry->survival.judged <= 0 ||
		    !g_hash_table_lookup_extended(all, key, NULL, (void **)&kin))
			continue;
		if (!kin)
			g_hash_table_insert(all, key, kin = g_new0(Kin, 1));
		kin->judged += bytes_of(entry, entry->survival.judged);
		kin->survivors += bytes_of(entry, entry->survival.survivors);
	}
	return all;
}

/* Objects of a new size are taken to live as long as the stack's others. */
static void settle_shares(GoHeap *heap)
{
	g_autoptr(GHashTable) all_kin = gather_kin(heap);

	heap->bytes_in_use = heap->bytes_unknown = 0;
	FOR_EACH_ENTRY (heap, entry) {
		const GoSurvival *survival = &entry->survival;
		double rest = (double)entry->sampled - survival->judged;
		float share = survival->share;

		if (survival->judged <= 0) {
			const Kin *kin =
				g_hash_table_lookup(all_kin, GUINT_TO_POINTER(entry->stack_hash));

			share = kin && kin->judged > 0 ? (float)(kin->survivors / kin->judged) : 0;
			heap->bytes_unknown += kin ? 0 : bytes_of(entry, rest);
		}
		entry->has_changed |= share != entry->share;
		entry->share = share;
		heap->bytes_in_use += bytes_of(entry, survival->survivors + share * rest);
	}
}

static void judge(GoHeap *heap)
{
	int64_t rate = follow_rate(heap);

	if (!rate)
		return;
	FOR_EACH_ENTRY (heap, entry)
		add_samples(entry, rate);
	take_collections(heap);
	settle_shares(heap);
	heap->untold = heap->table.entries->len;
}

static HeapProgress tell(GoHeap *heap, const HeapQuery *query)
{
	while (heap->untold) {
		GoEntry *entry = go_bucket_table_at(&heap->table, --heap->untold);

		if (!entry->has_changed || !entry->sampled)
			continue;
		entry->has_changed = false;
		query->take(query->context,
		            &(HeapSite){ .number = heap->untold,
		                         .size = entry->size,
		                         .allocated = entry->allocated,
		                         .judged = objects_of(entry, entry->survival.judged),
		                         .survivors = objects_of(entry, entry->survival.survivors),
		                         .share = entry->share,
		                         .is_new = entry->is_new });
		if (heap->untold && heap_query_is_late(query))
			return HEAP_PARTLY_READ;
	}
	return HEAP_READ;
}

static void explain(GoHeap *heap, GoTableState state)
{
	heap->has_given_up = state != GO_TABLE_UNREADABLE || heap->table.profile.memory.is_denied;
	if (state == GO_TABLE_FULL)
		runtime_advise(heap->host,
		               "the heap profile of %s has more than %s stacks and sizes, so it is "
		               "read no further; raise its runtime.MemProfileRate",
		               heap->path, format_count(GO_MAX_BUCKETS).text);
	else if (state == GO_TABLE_MALFORMED)
		runtime_advise(
			heap->host,
			"the heap profile of %s is not laid out as Go's, so it is read no further",
			heap->path);
	else if (heap->has_given_up)
		runtime_advise(heap->host,
		               "the memory of a process that runs Go may not be read, so "
		               "its heap is missing; run as root, or grant CAP_SYS_PTRACE");
}

static HeapProgress read_heap(HeapReader *reader, const HeapQuery *query)
{
	GoHeap *heap = (GoHeap *)reader;
	GoTableState state;

	if (heap->has_given_up)
		return HEAP_GIVEN_UP;
	if (heap->untold)
		return tell(heap, query);
	while ((state = go_bucket_table_step(&heap->table)) == GO_TABLE_PARTIAL)
		if (heap_query_is_late(query))
			return HEAP_PARTLY_READ;
	if (state != GO_TABLE_WHOLE) {
		explain(heap, state);
		return heap->has_given_up ? HEAP_GIVEN_UP : HEAP_UNREADABLE;
	}
	judge(heap);
	return tell(heap, query);
}

static bool read_stack(HeapReader *reader, const Process *process, uint32_t site,
                       SampleToWrite *sample)
{
	GoHeap *heap = (GoHeap *)reader;
	const GoEntry *entry = go_bucket_table_at(&heap->table, site);
	GoBucket bucket;

	if (!go_bucket_read(&heap->table.profile.memory, entry->address, &bucket) ||
	    bucket.stack_hash != entry->stack_hash)
		return false;
	go_heap_stacks_convert(heap->stacks, process, &bucket, sample);
	return true;
}

static void finish(HeapReader *reader)
{
	const GoHeap *heap = (GoHeap *)reader;

	if (heap->off_since_ns)
		advise_of_being_off(heap);
	if (heap->bytes_unknown > MAX(NOTABLE_BYTES, NOTABLE_PART * heap->bytes_in_use))
		runtime_advise(
			heap->host,
			"%s has allocated %s from stacks that are newer than its last "
			"collection. That may be garbage, so it does not count as in use; record "
			"until Go collects, as it does every two minutes unless GOGC is off",
			heap->path, format_bytes(heap->bytes_unknown).text);
}

static void free_heap(HeapReader *reader)
{
	GoHeap *heap = (GoHeap *)reader;

	go_heap_stacks_free(heap->stacks);
	g_array_unref(heap->table.entries);
	g_free(heap->path);
	g_free(heap);
}

static uint64_t in_process(const GoProgram *program, uint64_t address)
{
	return address ? address + program->bias : 0;
}

HeapReader *go_heap_open(const RuntimeHost *host, const GoProgram *program, const Process *process)
{
	const GoHeapVariables *own = &program->build->heap;
	GoProfile profile = {
		.memory = process_memory_of(process->pid),
		.variables = { in_process(program, own->buckets), in_process(program, own->rate),
		               in_process(program, own->cycle), in_process(program, own->sweepers),
		               in_process(program, own->phase), in_process(program, own->sizes) },
		.has_flag_in_cycle = program->build->minor_version >= FLAG_IN_CYCLE_MINOR,
	};
	GoHeap heap = {
		.reader = { read_heap, read_stack, finish, free_heap },
		.host = host,
		.path = g_strdup(program->mapping->module->path),
		.table = { .profile = profile,
		           .entries = g_array_new(FALSE, FALSE, sizeof(GoEntry)) },
		.in_marking = 1, /* until more is known, none of the last cycle counts as judged */
		.stacks = go_heap_stacks_new(host->modules),
	};

	return g_memdup2(&heap, sizeof heap);
}
