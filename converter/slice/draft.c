#include "converter/slice/draft.h"

#include <errno.h>
#include <string.h>

#include "common/base/destination.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "converter/slice/draft_state.h"

enum { MOST_NOTES_KNOWN = 1024 };

static FILE *open_scratch(GError **error)
{
	auto_fd int fd = destination_create_scratch(error);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w+");

	if (file)
		fd_steal(&fd);
	else if (fd >= 0)
		error_set_from_errno(error, "cannot use TMPDIR (%s)", g_get_tmp_dir());
	return file;
}

static void clear_fate(void *fate)
{
	g_clear_pointer(&((DraftInventory *)fate)->entries, g_array_unref);
}

SliceDraft *slice_draft_new(GError **error)
{
	g_autoptr(SliceDraft) draft = g_new(SliceDraft, 1);

	*draft = (SliceDraft){
		.id = (uint64_t)g_random_int() << 32 | g_random_int() | 1,
		.runs = g_array_new(FALSE, TRUE, sizeof(DraftRun)),
		.fates = g_array_new(FALSE, TRUE, sizeof(DraftInventory)),
		.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	g_array_set_clear_func(draft->fates, clear_fate);
	interner_init(&draft->tags, sizeof(Tag));
	interner_init(&draft->run_keys, 2 * sizeof(uint64_t));
	interner_init(&draft->inventories, sizeof(InventoryKey));
	if (!(draft->trace = open_scratch(error)) || !(draft->tag_ids = open_scratch(error)))
		return NULL;
	draft->copier = trace_copier_new(draft->trace, NULL, NULL);
	return g_steal_pointer(&draft);
}

void slice_draft_free(SliceDraft *draft)
{
	if (!draft)
		return;
	trace_copier_free(draft->copier);
	g_clear_pointer(&draft->trace, fclose);
	g_clear_pointer(&draft->tag_ids, fclose);
	g_clear_error(&draft->error);
	interner_clear(&draft->tags);
	interner_clear(&draft->run_keys);
	interner_clear(&draft->inventories);
	g_array_unref(draft->runs);
	g_array_unref(draft->fates);
	g_hash_table_unref(draft->names);
	g_hash_table_unref(draft->notes);
	g_free(draft->samples);
	g_free(draft->stacks);
	g_free(draft);
}

/* A loss stays a record of its own, which every reader knows. */
static void take_gap(const Gap *gap, void *context)
{
	const SliceDraft *draft = context;
	TraceGap kept = { (TraceGapKind)gap->kind,
		          gap->from_ns,
		          gap->to_ns,
		          gap->description,
		          .host = profile_string(draft->profile, gap->host),
		          .samples = gap->samples };

	if (gap->kind != GAP_LOSS)
		trace_copier_add_gap(draft->copier, &kept);
}

void slice_draft_attach(SliceDraft *draft, Profile *profile)
{
	draft->profile = profile;
	profile->draft = draft;
	profile->quality.on_gap = take_gap;
	profile->quality.on_gap_context = draft;
}

void slice_draft_end_input(SliceDraft *draft)
{
	draft->input++;
}

static void *copy_keys(const Interner *interner)
{
	return g_memdup2(interner->keys, (interner->count + 1) * interner->key_size);
}

static bool is_flushed(FILE *file)
{
	errno = EIO;
	return fflush(file) == 0 && !ferror(file);
}

void slice_draft_end_import(SliceDraft *draft)
{
	Profile *profile = draft->profile;

	profile->quality.on_gap = NULL;
	if (trace_copier_finish(draft->copier, slice_draft_identity(draft), &draft->error) &&
	    (!is_flushed(draft->trace) || !is_flushed(draft->tag_ids)))
		error_set_from_errno(&draft->error,
		                     "cannot keep a draft of the trace in TMPDIR (%s)",
		                     g_get_tmp_dir());
	g_clear_pointer(&draft->copier, trace_copier_free);
	draft->samples = copy_keys(&profile->samples);
	draft->stacks = copy_keys(&profile->stacks);
	draft->stack_count = profile->stacks.count;
	profile->lineage = g_array_new(FALSE, FALSE, sizeof(SampleId));
	for (SampleId id = 0; id <= profile->samples.count; id++)
		g_array_append_val(profile->lineage, id);
}

void slice_draft_begin_segment(SliceDraft *draft, const TraceSegment *segment, TraceWindow window)
{
	draft->segment = segment;
	draft->window = window;
	trace_copier_begin_segment(
		draft->copier, segment,
		(TraceSlice){ draft->id, window,
	                      .has_other_labels = segment->slice.has_other_labels });
}

void slice_draft_begin_block(SliceDraft *draft, const BlockHeader *header, const TracePart *part,
                             int64_t from_ns)
{
	uint32_t run =
		interner_add(&draft->run_keys, (uint64_t[]){ draft->input, header->run_id }, NULL);

	if (run != draft->run || g_hash_table_size(draft->notes) > MOST_NOTES_KNOWN)
		g_hash_table_remove_all(draft->notes);
	draft->run = run;
	draft->is_at_start = !header->sequence && from_ns >= draft->window.from_ns;
	g_array_set_size(draft->runs, draft->run_keys.count + 1);
	g_array_index(draft->runs, DraftRun, run).is_cut |= header->end_ns > draft->window.to_ns;
	trace_copier_begin_block(draft->copier,
	                         &(CopiedBlock){ draft->id + run, *part, from_ns, header->end_ns });
}

void slice_draft_end_block(SliceDraft *draft, bool has_command_end, bool is_shared)
{
	g_array_index(draft->runs, DraftRun, draft->run).has_start |=
		draft->is_at_start && !is_shared;
	if (has_command_end)
		trace_copier_add_command_end(draft->copier);
	trace_copier_keep_block(draft->copier);
}

TraceCopier *slice_draft_copier(const SliceDraft *draft)
{
	return draft->copier;
}

static void add_name(SliceDraft *draft, const char *name)
{
	if (*name && !g_hash_table_contains(draft->names, name))
		g_hash_table_add(draft->names, g_strdup(name));
}

void slice_draft_see_row(SliceDraft *draft, RecordKind kind, uint32_t id)
{
	if (kind == RECORD_THREAD) {
		add_name(draft,
		         g_array_index(draft->segment->threads, TraceThread, id).process_name);
		add_name(draft, g_array_index(draft->segment->threads, TraceThread, id).name);
	} else if (kind == RECORD_MODULE) {
		const char *path = g_array_index(draft->segment->modules, TraceModule, id).path;
		const char *slash = strrchr(path, '/');

		add_name(draft, path);
		add_name(draft, slash ? slash + 1 : path);
	}
}

void slice_draft_add_resident(SliceDraft *draft, const TraceResident *resident)
{
	add_name(draft, resident->name);
	trace_copier_add_resident(draft->copier, resident);
}

/* Each segment repeats them, and each would keep its block. */
void slice_draft_add_note(SliceDraft *draft, const char *text)
{
	if (g_hash_table_add(draft->notes, g_strdup(text)))
		trace_copier_add_note(draft->copier, text);
}

static Tag tag_of(const SliceDraft *draft, const Observation *observation)
{
	Tag tag = { observation->sample, .flags = observation->shadow ? TAG_SHADOW : 0 };

	tag.sample.waker = 0;
	if (observation->shadow != SHADOW_OF_REFUSED &&
	    selection_accepts(draft->profile, tag.sample))
		tag.flags |= TAG_ACCEPTED;
	return tag;
}

static void add_tagged(SliceDraft *draft, CopiedSample *copied, Tag tag)
{
	uint32_t id = interner_add(&draft->tags, &tag, NULL);

	/* It can only become a shadow, whose stack is made from its tag. */
	if (!(tag.flags & TAG_ACCEPTED) || tag.flags & TAG_SHADOW)
		copied->stored.node = 0;
	trace_copier_add_sample(draft->copier, copied);
	fwrite(&id, sizeof id, 1, draft->tag_ids);
}

static const TraceThread *thread_of(const SliceDraft *draft, const StoredSample *sample)
{
	return &g_array_index(draft->segment->threads, TraceThread, sample->thread);
}

static TagFlags classify(const Profile *profile, const Observation *observation)
{
	MetricRole sighted = observation->duration_ns ? METRIC_WAIT : METRIC_CPU;

	return (observation_adds_to(profile, observation, sighted) ? TAG_SIGHTING : 0) |
	       (observation_adds_to(profile, observation, METRIC_SAMPLES) ? TAG_TICKS : 0) |
	       (observation_is_other_sample(profile, observation) ? TAG_OTHER_SAMPLE : 0);
}

void slice_draft_add_sample(SliceDraft *draft, const StoredSample *sample, uint64_t row,
                            unsigned kind_index, const Observation *observation)
{
	const Profile *profile = draft->profile;
	CopiedSample copied = { *sample, row, .thread = *thread_of(draft, sample) };
	Tag tag = tag_of(draft, observation);

	tag.kind_index = kind_index;
	if (sample->inventory)
		copied.inventory = &g_array_index(draft->segment->inventories, TraceInventory,
		                                  sample->inventory);
	else
		tag.flags |= classify(profile, observation);
	/* The record that a runtime's name came from may be left out. */
	copied.thread.name =
		profile_string(profile, profile_thread(profile, tag.sample.thread).name);
	copied.thread.is_named_by_runtime = false;
	copied.stored.is_after_break =
		observation->continuity.sleeps == SLEEPS_FEW && sample->sleeps != SLEEPS_FEW;
	add_tagged(draft, &copied, tag);
}

void slice_draft_add_waker(SliceDraft *draft, const StoredSample *sample, uint64_t row,
                           const Observation *wait)
{
	const TraceThread *thread = thread_of(draft, sample);
	CopiedSample copied = { *sample, row,
		                .thread = { thread->pid, thread->tid, "", .name = thread->name } };
	Tag tag = tag_of(draft, wait);

	tag.flags |= TAG_WAKER | TAG_SIGHTING;
	copied.stored.time_ns = MIN(sample->time_ns, draft->window.to_ns);
	add_tagged(draft, &copied, tag);
}

GArray *slice_draft_keep_inventory(SliceDraft *draft, uint64_t run_id,
                                   const TraceInventory *inventory, bool is_complete, bool is_noted)
{
	uint32_t id = interner_add(&draft->inventories,
	                           &(InventoryKey){ run_id, inventory->number }, NULL);
	DraftInventory *fate = &g_array_index(
		g_array_set_size(draft->fates, draft->inventories.count + 1), DraftInventory, id);

	fate->is_noted = is_noted;
	if (is_complete && !fate->entries)
		fate->entries = g_array_new(FALSE, FALSE, sizeof(Sample));
	return fate->entries;
}
