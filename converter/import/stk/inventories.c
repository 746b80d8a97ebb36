#include "converter/import/stk/inventories.h"

#include "converter/slice/draft.h"

/* Of one heap. Only a damaged or shuffled input has more than one. */
enum { MAX_UNFINISHED = 8 };

/* A PID that is used again takes the place of a process whose memory is gone. */
typedef struct {
	StringId host;
	StringId boot;
	uint32_t pid;
	uint32_t kind;
} HeapKey;

typedef struct {
	HeapKey key;
	StkInventory *last; /* that is complete; or NULL */
	GPtrArray *unfinished;
} Heap;

struct StkInventory {
	Heap *heap;
	uint64_t run_id;
	uint64_t slice_id;
	TraceInventory record;
	uint64_t seen;   /* no block counts twice, so its parts may come in any order */
	GArray *entries; /* of StkReading */
	GArray *values;  /* of MetricValue: those of each entry in turn */
};

static void inventory_free(void *data)
{
	StkInventory *inventory = data;

	if (!inventory)
		return;
	g_array_unref(inventory->entries);
	g_array_unref(inventory->values);
	g_free(inventory);
}

static void heap_free(void *data)
{
	Heap *heap = data;

	inventory_free(heap->last);
	g_ptr_array_unref(heap->unfinished);
	g_free(heap);
}

static int compare_keys(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
	return memcmp(left, right, sizeof(HeapKey));
}

static Heap *find_heap(Profile *profile, HeapKey key)
{
	if (!profile->heaps)
		profile->heaps = g_tree_new_full(compare_keys, NULL, NULL, heap_free);
	Heap *heap = g_tree_lookup(profile->heaps, &key);

	if (heap)
		return heap;
	heap = g_new(Heap, 1);
	*heap = (Heap){ key, NULL, g_ptr_array_new_with_free_func(inventory_free) };
	g_tree_insert(profile->heaps, &heap->key, heap);
	return heap;
}

/* Within a run the numbers decide, since the wall clock may step. */
static bool is_later(const StkInventory *one, const StkInventory *other)
{
	if (!other)
		return true;
	if (one->run_id == other->run_id)
		return one->record.number > other->record.number;
	return one->record.time_ns > other->record.time_ns;
}

static bool is_same(const StkInventory *one, const StkInventory *other)
{
	return other && one->run_id == other->run_id && one->record.number == other->record.number;
}

StkInventory *stk_inventories_find(Profile *profile, const TraceSegment *segment, uint64_t run_id,
                                   const TraceInventory *record, bool is_repeated)
{
	const TraceOrigin *origin = &segment->origin;
	HeapKey key = { profile_add_string(profile, trace_origin_host(origin)),
		        profile_add_string(profile, origin->boot_id), record->pid, record->heap };
	Heap *heap = find_heap(profile, key);
	StkInventory wanted = { heap, run_id, segment->slice.id, *record, 0, NULL, NULL };
	bool is_another_part = !is_repeated && is_same(&wanted, heap->last) &&
	                       wanted.slice_id != heap->last->slice_id;

	if (!is_another_part && !is_later(&wanted, heap->last))
		return NULL;
	for (guint i = 0; i < heap->unfinished->len; i++) {
		StkInventory *known = heap->unfinished->pdata[i];

		if (is_same(known, &wanted) && known->slice_id == wanted.slice_id)
			return known;
	}
	if (heap->unfinished->len == MAX_UNFINISHED)
		g_ptr_array_remove_index(heap->unfinished, 0);
	wanted.entries = g_array_new(FALSE, FALSE, sizeof(StkReading));
	wanted.values = g_array_new(FALSE, FALSE, sizeof(MetricValue));
	StkInventory *added = g_memdup2(&wanted, sizeof wanted);

	g_ptr_array_add(heap->unfinished, added);
	return added;
}

static void prepend_all(GArray *array, const GArray *more)
{
	g_array_prepend_vals(array, more->data, more->len);
}

void stk_inventory_check(StkInventory *inventory)
{
	Heap *heap = inventory->heap;

	if (inventory->seen < inventory->record.entries)
		return;
	if (is_same(inventory, heap->last)) {
		prepend_all(inventory->entries, heap->last->entries);
		prepend_all(inventory->values, heap->last->values);
	}
	inventory_free(heap->last);
	heap->last = inventory;
	for (guint i = heap->unfinished->len; i > 0; i--) {
		if (heap->unfinished->pdata[i - 1] == inventory)
			g_ptr_array_steal_index(heap->unfinished, i - 1);
		else if (!is_later(heap->unfinished->pdata[i - 1], inventory))
			g_ptr_array_remove_index(heap->unfinished, i - 1);
	}
}

void stk_inventory_skip(StkInventory *inventory, uint64_t count)
{
	inventory->seen += count;
	stk_inventory_check(inventory);
}

void stk_inventory_add(StkInventory *inventory, const StkReading *entry)
{
	if (entry) {
		g_array_append_vals(inventory->entries, entry, 1);
		g_array_append_vals(inventory->values, entry->observation.values,
		                    entry->observation.value_count);
	}
	stk_inventory_skip(inventory, 1);
}

static void observe_entries(Profile *profile, const StkInventory *inventory)
{
	size_t first_value = 0;

	for (guint i = 0; i < inventory->entries->len; i++) {
		StkReading entry = g_array_index(inventory->entries, StkReading, i);

		if (!entry.observation.value_count)
			continue;
		entry.observation.values =
			&g_array_index(inventory->values, MetricValue, first_value);
		first_value += entry.observation.value_count;
		stk_reading_observe_held(profile, &entry);
	}
}

static void note_unfinished(Profile *profile, const Heap *heap)
{
	g_autofree char *note = g_strdup_printf(
		"the last list of what process %u has in use is incomplete, so %s", heap->key.pid,
		heap->last ? "an earlier one counts" : "none of it is shown");

	quality_add_note(&profile->quality, note);
}

static void tell_draft(SliceDraft *draft, const Heap *heap)
{
	const StkInventory *last = heap->last;
	GArray *owners = last ? slice_draft_keep_inventory(draft, last->run_id, &last->record, true,
	                                                   heap->unfinished->len)
	                      : NULL;

	for (guint i = 0; last && i < last->entries->len; i++)
		g_array_append_val(owners,
		                   g_array_index(last->entries, StkReading, i).observation.sample);
	for (guint i = 0; i < heap->unfinished->len; i++) {
		const StkInventory *unfinished = heap->unfinished->pdata[i];

		slice_draft_keep_inventory(draft, unfinished->run_id, &unfinished->record, false,
		                           true);
	}
}

static int settle_heap(G_GNUC_UNUSED void *key, void *value, void *context)
{
	const Heap *heap = value;
	Profile *profile = context;

	if (profile->draft)
		tell_draft(profile->draft, heap);
	if (heap->last)
		observe_entries(profile, heap->last);
	if (heap->unfinished->len)
		note_unfinished(profile, heap);
	return FALSE;
}

void stk_inventories_settle(Profile *profile)
{
	if (profile->heaps)
		g_tree_foreach(profile->heaps, settle_heap, profile);
	g_clear_pointer(&profile->heaps, g_tree_unref);
}
