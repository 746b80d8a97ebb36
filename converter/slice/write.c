/*
 * A block in the selected time is cut to it and always kept, since it accounts for its time.
 * Another is kept only if it has a record that counts all the same, such as a later inventory. It
 * then takes no time, and stands at the nearer end of the profile.
 */
#include "converter/slice/write.h"

#include "common/base/error.h"
#include "common/trace/reader.h"
#include "converter/slice/choice.h"
#include "converter/slice/notes.h"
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
	bool is_damaged;

	/* Of the draft's current segment and block. */
	const TraceSegment *segment;
	StringId host;
	BlockHeader header;
	int64_t from_ns;
	TracePart part;
	uint64_t next_row;
	TraceLeftOut left_out;
} Writing;

static void begin_segment(void *context, const TraceSegment *segment)
{
	Writing *writing = context;

	writing->segment = segment;
	writing->host =
		profile_add_string(writing->draft->profile, trace_origin_host(&segment->origin));
	writing->from_ns = segment->start_ns;
	trace_copier_begin_segment(writing->copier, segment,
	                           (TraceSlice){ segment->slice.id, segment->slice.window,
	                                         writing->options,
	                                         writing->draft->profile->fleet.is_chosen });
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

/* An entry that is replaced later has still brought its segment's facts and metrics to the profile.
 */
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
	const SliceDraft *draft = writing->draft;
	CopiedSample sample = { *stored, writing->next_row + stored->skipped,
		                .thread = g_array_index(writing->segment->threads, TraceThread,
		                                        stored->thread) };
	TraceInventory inventory;
	bool has_entries;
	uint32_t id;

	writing->next_row = sample.row + 1;
	if (fread(&id, sizeof id, 1, draft->tag_ids) != 1 || id > draft->tags.count) {
		writing->is_damaged = true;
		return;
	}
	const Tag *tag = interner_key(&draft->tags, id);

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
	Writing *writing = context;

	writing->left_out.samples += earlier->samples;
	writing->left_out.kinds |= earlier->kinds;
	writing->left_out.dropped_kinds |= earlier->dropped_kinds;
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

static void note_damage(void *context, G_GNUC_UNUSED const TraceGap *gap)
{
	((Writing *)context)->is_damaged = true;
}

static ssize_t read_draft(void *file, void *buffer, size_t size, GError **error)
{
	size_t count = fread(buffer, 1, size, file);

	if (!ferror(file))
		return (ssize_t)count;
	error_set_from_errno(error, "cannot read the draft in TMPDIR (%s)", g_get_tmp_dir());
	return -1;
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
		.gap = note_damage,
	};
	g_auto(BlockSet) seen;
	uint64_t bytes = 0;

	block_set_init(&seen);
	if (fseek(draft->trace, 0, SEEK_SET) < 0 || fseek(draft->tag_ids, 0, SEEK_SET) < 0)
		return fail_errno(error, "cannot read the draft in TMPDIR (%s)", g_get_tmp_dir());
	return trace_read(&(ByteSource){ "the draft", read_draft, draft->trace }, &seen, &visitor,
	                  &bytes, error) &&
	       (!writing->is_damaged ||
	        fail(error, ERROR_CORRUPT, "the draft in TMPDIR (%s) is damaged",
	             g_get_tmp_dir())) &&
	       trace_copier_finish(writing->copier, slice_draft_identity(draft), error);
}

/* A new text. The patterns, which are quoted as for a shell, name just what is left out. */
static char *conceal_ignored(const char *options)
{
	g_autoptr(GRegex) ignore =
		g_regex_new("--ignore ('[^']*+'|\\\\'|[^ '])++", G_REGEX_RAW, 0, NULL);

	return g_regex_replace_literal(ignore, options, -1, 0, "--ignore ...", 0, NULL);
}

bool slice_write(SliceDraft *draft, const char *options, FILE *out, GError **error)
{
	if (draft->error) {
		g_propagate_error(error, g_error_copy(draft->error));
		return false;
	}
	g_autoptr(SliceShadows) shadows = slice_shadows_new(draft);
	g_autoptr(TraceCopier) copier = trace_copier_new(out, slice_shadows_name_frame, shadows);
	g_autoptr(GHashTable) sized_runs =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	g_autoptr(GHashTable) present_names =
		options ? slice_notes_list_present(draft->profile) : NULL;
	g_autofree char *told = options ? conceal_ignored(options) : NULL;
	g_autoptr(GHashTable) mentioned = g_hash_table_new_full(
		g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
	Writing writing = { draft,
		            .mentioned = mentioned,
		            .present_names = present_names,
		            .options = told,
		            .shadows = shadows,
		            .copier = copier,
		            .sized_runs = sized_runs };

	slice_choice_init(&writing.choice, draft);
	bool is_written = copy_draft(&writing, error);

	slice_choice_clear(&writing.choice);
	return is_written;
}
