/*
 * A block in the selected time is cut to it and always kept, since it accounts for its time.
 * Another is kept only if it has a record that counts all the same, such as a later inventory. It
 * then takes no time, and stands at the nearer end of the profile.
 */
#include "converter/slice/write.h"

#include "converter/slice/choice.h"
#include "converter/slice/notes.h"
#include "converter/slice/replay.h"
#include "converter/slice/shadows.h"

typedef struct {
	SliceDraft *draft;
	SliceChoice choice;
	SliceShadows *shadows;
	TraceCopier *copier;
	GHashTable *sized_runs;    /* the IDs of those that have a resident size in force */
	GHashTable *present_names; /* NULL if nothing was selected */
	GHashTable *mentioned;     /* the openings of segments */
	const char *options;
	const char *metric; /* as in TraceSlice */

	/* Of the draft's current segment and block. */
	const TraceSegment *segment;
	StringId host;
	TraceSegment nameless;
	char alias[32];
	BlockHeader header;
	int64_t from_ns;
	TracePart part;
	uint64_t next_row;
	TraceLeftOut left_out;
} Writing;

/* Its time and the number of its samples still count. The alias keeps it apart from the others. */
static const TraceSegment *conceal_host(Writing *writing)
{
	TraceOrigin *origin = &writing->nameless.origin;

	g_snprintf(writing->alias, sizeof writing->alias, "[left out %u]", writing->host);
	writing->nameless = *writing->segment;
	origin->host = writing->alias;
	origin->kernel = origin->agent_version = "";
	origin->label_count = 0;
	return &writing->nameless;
}

static void begin_segment(void *context, const TraceSegment *segment)
{
	Writing *writing = context;
	TraceSlice slice = segment->slice;

	writing->segment = segment;
	writing->host =
		profile_add_string(writing->draft->profile, trace_origin_host(&segment->origin));
	writing->from_ns = segment->start_ns;
	slice.options = writing->options;
	slice.metric = writing->metric;
	slice.is_chosen = writing->draft->profile->fleet.is_chosen;
	slice.has_other_labels |= slice_choice_has_other_labels(&writing->choice, writing->host);
	if (!slice_choice_names_host(&writing->choice, writing->host))
		segment = conceal_host(writing);
	trace_copier_begin_segment(writing->copier, segment, slice);
}

static void begin_block(void *context, const BlockHeader *header, G_GNUC_UNUSED uint64_t offset,
                        G_GNUC_UNUSED BlockFate fate)
{
	Writing *writing = context;

	writing->header = *header;
	writing->next_row = 0;
	writing->left_out = (TraceLeftOut){ 0 };
}

static void take_part(void *context, const TracePart *part)
{
	Writing *writing = context;
	const Profile *profile = writing->draft->profile;
	TraceWindow window = writing->segment->slice.window;
	int64_t end_ns = writing->header.end_ns;
	CopiedBlock block = { writing->header.run_id, *part, MAX(writing->from_ns, window.from_ns),
		              MIN(end_ns, window.to_ns) };

	block.part.is_untimed |= block.from_ns > block.to_ns;
	if (block.part.is_untimed)
		block.from_ns = block.to_ns = CLAMP(end_ns, profile->start_ns, profile->end_ns);
	writing->part = block.part;
	trace_copier_begin_block(writing->copier, &block);
}

static void end_block(void *context, G_GNUC_UNUSED int64_t from_ns, int64_t to_ns)
{
	Writing *writing = context;
	/* A size holds for as long as its run goes on. */
	bool outlasts = to_ns >= writing->segment->slice.window.to_ns &&
	                g_hash_table_remove(writing->sized_runs, &writing->part.run_id);

	if (!writing->part.is_untimed || outlasts)
		trace_copier_keep_block(writing->copier);
	trace_copier_add_left_out(writing->copier, &writing->left_out);
	writing->from_ns = to_ns;
}

static bool fit_inventory(const Writing *writing, uint32_t id, TraceInventory *inventory,
                          bool *has_entries)
{
	*inventory = g_array_index(writing->segment->inventories, TraceInventory, id);
	return slice_choice_fit_inventory(&writing->choice, writing->host, writing->part.run_id,
	                                  inventory, has_entries);
}

/* One with entries is written with the first of them. */
static void take_row(void *context, RecordKind kind, uint32_t id)
{
	const Writing *writing = context;
	TraceInventory inventory;
	bool has_entries;

	if (kind == RECORD_INVENTORY && fit_inventory(writing, id, &inventory, &has_entries) &&
	    (!has_entries || !inventory.entries))
		trace_copier_add_inventory(writing->copier, &inventory);
}

static void count_left_out(TraceLeftOut *left_out, const StoredSample *sample, const Tag *tag,
                           bool has_shadow)
{
	uint64_t kind = UINT64_C(1) << tag->kind_index;

	left_out->kinds |= kind;
	left_out->dropped_kinds |= tag->flags & TAG_ACCEPTED ? kind : 0;
	if (!has_shadow)
		left_out->samples +=
			tag->flags & TAG_TICKS ? sample->weight : !!(tag->flags & TAG_OTHER_SAMPLE);
}

static void leave_out(Writing *writing, CopiedSample sample, const Tag *tag)
{
	ThreadId thread = tag->flags & TAG_SIGHTING
	                          ? slice_choice_find_thread(&writing->choice, tag->sample.thread)
	                          : 0;

	if (!(tag->flags & TAG_WAKER))
		count_left_out(&writing->left_out, &sample.stored, tag, thread);
	if (!thread)
		return;
	slice_shadows_cast(writing->shadows, &sample, tag, thread);
	trace_copier_add_sample(writing->copier, &sample);
}

/* An entry that is replaced later has still given the profile its segment's facts and metrics. */
static void mention_segment(Writing *writing, const Tag *tag)
{
	if (g_hash_table_contains(writing->mentioned, writing->segment->opening))
		return;
	g_hash_table_add(writing->mentioned, g_bytes_ref(writing->segment->opening));
	writing->left_out.kinds |= UINT64_C(1) << tag->kind_index;
}

static void take_sample(void *context, const StoredSample *stored)
{
	Writing *writing = context;
	CopiedSample sample = { *stored, writing->next_row + stored->skipped,
		                .thread = g_array_index(writing->segment->threads, TraceThread,
		                                        stored->thread) };
	TraceInventory inventory;
	bool has_entries;
	const Tag *tag = slice_replay_next_tag(writing->draft);

	writing->next_row = sample.row + 1;
	if (!tag)
		return;
	if (stored->inventory) {
		fit_inventory(writing, stored->inventory, &inventory, &has_entries);
		if (!has_entries) {
			mention_segment(writing, tag);
			return;
		}
	}
	sample.inventory = stored->inventory ? &inventory : NULL;
	if (slice_choice_has_sample(&writing->choice, tag))
		trace_copier_add_sample(writing->copier, &sample);
	else
		leave_out(writing, sample, tag);
}

static void take_left_out(void *context, const TraceLeftOut *earlier)
{
	trace_left_out_add(&((Writing *)context)->left_out, earlier);
}

static void take_resident(void *context, const TraceResident *row)
{
	Writing *writing = context;
	ResidentKey key = { writing->host, row->pid,
		            profile_add_string(writing->draft->profile, row->name) };

	if (!slice_choice_has_size(&writing->choice, key,
	                           (SizePoint){ writing->header.end_ns, (int64_t)row->kib << 10 }))
		return;
	trace_copier_add_resident(writing->copier, row);
	g_hash_table_add(writing->sized_runs, g_memdup2(&writing->part.run_id, sizeof(uint64_t)));
}

/* Each of the slice's runs begins with the block 0, so this alone makes it a whole one. */
static void take_command_end(void *context)
{
	const Writing *writing = context;
	const SliceDraft *draft = writing->draft;
	DraftRun run = g_array_index(draft->runs, DraftRun, writing->header.run_id - draft->id);

	if (run.has_start && !run.is_cut)
		trace_copier_add_command_end(writing->copier);
}

static void take_loss(void *context, const TraceLoss *loss)
{
	trace_copier_add_loss(((Writing *)context)->copier, loss);
}

static void take_note(void *context, const char *text)
{
	const Writing *writing = context;
	g_autofree char *concealed =
		writing->present_names
			? slice_notes_conceal(writing->draft, writing->present_names, text)
			: NULL;

	trace_copier_add_note(writing->copier, concealed ?: text);
}

static void take_gap(void *context, const TraceGap *gap)
{
	trace_copier_add_gap(((Writing *)context)->copier, gap);
}

static bool copy_draft(Writing *writing, GError **error)
{
	SliceDraft *draft = writing->draft;
	TraceVisitor visitor = {
		.records = { .context = writing,
		             .segment = begin_segment,
		             .row = take_row,
		             .sample = take_sample,
		             .loss = take_loss,
		             .resident = take_resident,
		             .note = take_note,
		             .command_end = take_command_end,
		             .part = take_part,
		             .kept_gap = take_gap,
		             .left_out = take_left_out,
		             .covered = end_block },
		.block = begin_block,
	};

	return slice_replay(draft, visitor, error) &&
	       trace_copier_finish(writing->copier, slice_draft_identity(draft), error);
}

/* The default is chosen before stacks and states are, so by samples that may have gone since. */
static const char *metric_to_keep(const Profile *profile)
{
	bool is_needed = profile->slice_metric;

	for (SampleId id = 1; id < profile->lineage->len; id++)
		is_needed |= !g_array_index(profile->lineage, SampleId, id);
	return is_needed ? profile_metric_name(profile, profile->default_metric) : NULL;
}

bool slice_write(SliceDraft *draft, const char *options, FILE *out, GError **error)
{
	g_autoptr(SliceShadows) shadows = slice_shadows_new(draft);
	g_autoptr(TraceCopier) copier = trace_copier_new(out, slice_shadows_name_frame, shadows);
	g_autoptr(GHashTable) sized_runs =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	g_autoptr(GHashTable) present_names =
		options ? slice_notes_list_present(draft->profile) : NULL;
	g_autofree char *told = options ? slice_notes_conceal_ignored(options) : NULL;
	g_autoptr(GHashTable) mentioned = g_hash_table_new_full(
		g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
	Writing writing = { draft,
		            .mentioned = mentioned,
		            .present_names = present_names,
		            .options = told,
		            .metric = metric_to_keep(draft->profile),
		            .shadows = shadows,
		            .copier = copier,
		            .sized_runs = sized_runs };

	slice_choice_init(&writing.choice, draft);
	bool is_written = copy_draft(&writing, error);

	slice_choice_clear(&writing.choice);
	return is_written;
}
