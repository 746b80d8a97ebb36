#include "converter/slice/choice.h"

#include "converter/profile/fleet.h"

static void add_thread(SliceChoice *choice, Thread key, ThreadId id)
{
	bool is_new;

	interner_add(&choice->threads, &key, &is_new);
	if (is_new)
		g_array_append_val(choice->first_threads, id);
}

static void add_sample(SliceChoice *choice, Sample sample)
{
	Thread thread = profile_thread(choice->draft->profile, sample.thread);

	sample.waker = 0;
	interner_add(&choice->samples, &sample, NULL);
	add_thread(choice, (Thread){ thread.pid, thread.tid, .host = thread.host }, sample.thread);
	add_thread(choice, (Thread){ thread.pid, .host = thread.host }, sample.thread);
}

static uint32_t count_entries(const SliceChoice *choice, const GArray *entries)
{
	uint32_t count = 0;

	for (guint i = 0; entries && i < entries->len; i++)
		count += interner_find(&choice->samples, &g_array_index(entries, Sample, i)) != 0;
	return count;
}

static GHashTable *find_mixed_hosts(const SliceDraft *draft)
{
	GHashTable *hosts = g_hash_table_new(NULL, NULL);

	for (uint32_t id = 1; id <= draft->tags.count; id++) {
		const Tag *tag = interner_key(&draft->tags, id);
		Thread thread = profile_thread(draft->profile, tag->sample.thread);

		if (!(tag->flags & TAG_ACCEPTED))
			g_hash_table_add(hosts, GUINT_TO_POINTER(thread.host));
	}
	return hosts;
}

void slice_choice_init(SliceChoice *choice, const SliceDraft *draft)
{
	const Profile *profile = draft->profile;

	*choice = (SliceChoice){
		.draft = draft,
		.first_threads = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(ThreadId)), 1),
		.entry_counts = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.named_hosts = fleet_sampled_hosts(profile),
		.mixed_hosts = find_mixed_hosts(draft),
	};
	fleet_add_mentioned_hosts(profile, choice->named_hosts);
	interner_init(&choice->samples, sizeof(Sample));
	interner_init(&choice->threads, sizeof(Thread));
	interner_init(&choice->sized, sizeof(ResidentKey));
	for (SampleId id = 1; id < profile->lineage->len; id++)
		if (g_array_index(profile->lineage, SampleId, id))
			add_sample(choice, draft->samples[id]);
	for (guint i = 0; i < profile->resident.processes->len; i++)
		interner_add(&choice->sized, &resident_process(&profile->resident, i)->key, NULL);
	for (guint i = 0; i < draft->fates->len; i++) {
		uint32_t count = count_entries(
			choice, g_array_index(draft->fates, DraftInventory, i).entries);

		g_array_append_val(choice->entry_counts, count);
	}
}

void slice_choice_clear(SliceChoice *choice)
{
	interner_clear(&choice->samples);
	interner_clear(&choice->threads);
	interner_clear(&choice->sized);
	g_array_unref(choice->first_threads);
	g_array_unref(choice->entry_counts);
	g_hash_table_unref(choice->named_hosts);
	g_hash_table_unref(choice->mixed_hosts);
}

bool slice_choice_names_host(const SliceChoice *choice, StringId host)
{
	return !choice->draft->profile->fleet.is_chosen ||
	       g_hash_table_contains(choice->named_hosts, GUINT_TO_POINTER(host));
}

bool slice_choice_has_other_labels(const SliceChoice *choice, StringId host)
{
	const Fleet *fleet = &choice->draft->profile->fleet;

	return fleet->is_by_unit ||
	       (fleet->is_by_labels &&
	        g_hash_table_contains(choice->mixed_hosts, GUINT_TO_POINTER(host)));
}

bool slice_choice_has_sample(const SliceChoice *choice, const Tag *tag)
{
	return !(tag->flags & TAG_SHADOW) && interner_find(&choice->samples, &tag->sample);
}

ThreadId slice_choice_find_thread(const SliceChoice *choice, ThreadId id)
{
	Thread thread = profile_thread(choice->draft->profile, id);
	Thread key = { thread.pid, thread.tid, .host = thread.host };

	return thread.tid ? g_array_index(choice->first_threads, ThreadId,
	                                  interner_find(&choice->threads, &key))
	                  : 0;
}

/* Of the sizes before the selected time, only the last is still in force. */
bool slice_choice_has_size(const SliceChoice *choice, ResidentKey key, SizePoint point)
{
	const Profile *profile = choice->draft->profile;
	uint32_t id = interner_find(&choice->sized, &key);

	if (!id || point.time_ns >= profile->selection.from_ns)
		return id;
	SizePoint earlier = resident_process(&profile->resident, id - 1)->earlier;

	return point.bytes && point.bytes == earlier.bytes && point.time_ns == earlier.time_ns;
}

bool slice_choice_fit_inventory(const SliceChoice *choice, StringId host, uint64_t run_id,
                                TraceInventory *inventory, bool *has_entries)
{
	const SliceDraft *draft = choice->draft;
	uint32_t id =
		interner_find(&draft->inventories, &(InventoryKey){ run_id, inventory->number });

	*has_entries = id && g_array_index(draft->fates, DraftInventory, id).entries;
	if (!id)
		return false;
	/* One that lacks its only entry gives the same note. */
	inventory->entries = *has_entries ? g_array_index(choice->entry_counts, uint32_t, id) : 1;
	return inventory->entries || g_array_index(draft->fates, DraftInventory, id).is_noted ||
	       interner_find(&choice->threads, &(Thread){ inventory->pid, .host = host });
}
