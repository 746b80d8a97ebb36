/*
 * Skipping never changes a result. A file is read if a thread that the labels allow has a sample in
 * the selected time. Otherwise its index is played to the importer's own visitor, which so gets the
 * file's time, losses, notes, resident sizes and inventories. When in doubt, the file is read.
 */
#include "converter/import/stk/index/skipper.h"

#include "converter/import/stk/index/revisits.h"
#include "converter/import/stk/index/search.h"
#include "converter/import/stk/stk.h"

struct Skipper {
	Profile *profile;
	Profile *scratch; /* for labels that are only tried, since the order of ids shows in outputs
	                   */
	Revisits *revisits;
	IndexSearch search;
};

Skipper *skipper_new(Profile *profile)
{
	return g_memdup2(&(Skipper){ profile, profile_new(), .revisits = revisits_new(profile) },
	                 sizeof(Skipper));
}

void skipper_free(Skipper *skipper)
{
	if (!skipper)
		return;
	profile_free(skipper->scratch);
	revisits_free(skipper->revisits);
	index_search_clear(&skipper->search);
	g_free(skipper);
}

void skipper_finish(Skipper *skipper)
{
	revisits_make(skipper->revisits);
}

static bool overlaps(const Selection *selection, IndexSpan span)
{
	return span.from_ns <= span.to_ns && span.from_ns < selection->to_ns &&
	       span.to_ns >= selection->from_ns;
}

static bool covers_selected_time(const Selection *selection, const IndexPart *part)
{
	INDEX_FOR_EACH (IndexSegment, segment, part, INDEX_SEGMENTS)
		if (overlaps(selection, segment->covered))
			return true;
	return false;
}

static LabelSetId labels_of(const StkOwners *owners, const IndexPart *part, const IndexUnit *unit)
{
	return stk_owners_labels_of_unit(owners, index_part_text(part, unit->unit),
	                                 index_part_text(part, unit->container));
}

static bool has_wanted_unit(const Selection *selection, const StkOwners *owners,
                            const IndexPart *part)
{
	INDEX_FOR_EACH (IndexUnit, unit, part, INDEX_UNITS)
		if (overlaps(selection, unit->sampled) &&
		    (!selection->may_accept ||
		     selection->may_accept(owners->profile, labels_of(owners, part, unit),
		                           unit->open_keys & (OPEN_UNITS | OPEN_OTHERS),
		                           selection->context)))
			return true;
	return false;
}

static bool has_wanted_loss(const Selection *selection, const StkOwners *owners,
                            const IndexPart *part)
{
	INDEX_FOR_EACH (IndexLoss, loss, part, INDEX_LOSSES)
		if (overlaps(selection, (IndexSpan){ loss->span.from_ns,
		                                     MAX(loss->span.from_ns, loss->span.to_ns) }))
			return stk_owners_may_be_selected(owners);
	return false;
}

static bool can_match(const Skipper *skipper, const IndexPart *part)
{
	const Selection *selection = &skipper->profile->selection;
	StkOwners owners = { 0 };

	if (selection->is_outline)
		return false;
	/* Even with no samples, its processes have sizes to show. */
	if (!selection->may_accept && covers_selected_time(selection, part))
		return true;
	stk_owners_begin(&owners, skipper->scratch, part->segment);
	/* A slice has to say which block each loss is in, and an index does not tell. */
	bool is_wanted = has_wanted_unit(selection, &owners, part) ||
	                 (skipper->profile->draft && has_wanted_loss(selection, &owners, part));

	stk_owners_clear(&owners);
	return is_wanted;
}

/* What a block adds that was read before is for the reader to say. */
static bool repeats_blocks(const BlockSet *seen, uint64_t run_id, const IndexPart *part)
{
	INDEX_FOR_EACH (IndexSegment, row, part, INDEX_SEGMENTS)
		if (block_set_has_any(seen, run_id, row->first_sequence, row->last_sequence) ||
		    (row->is_stand_in &&
		     block_set_has(seen, run_id, block_set_number(row->first_sequence, true))))
			return true;
	return false;
}

static bool must_read(const TraceIndex *index, void *context)
{
	const Skipper *skipper = context;

	for (guint i = 0; i < index->parts->len; i++)
		if (can_match(skipper, index->parts->pdata[i]) ||
		    repeats_blocks(&skipper->profile->trace_blocks, index->run_id,
		                   index->parts->pdata[i]))
			return true;
	return false;
}

static void play_segment(const TraceVisitor *visitor, uint64_t run_id, const IndexSegment *segment)
{
	StkImport *import = visitor->records.context;
	const int64_t ends[] = { segment->first_sequence, segment->last_sequence };

	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
		BlockHeader block = { .run_id = run_id, .sequence = ends[i] };

		visitor->block(import, &block, segment->offset, BLOCK_USED);
		if (segment->has_command_end)
			visitor->records.command_end(import);
		visitor->records.covered(import, segment->covered.from_ns, segment->covered.to_ns);
	}
	block_set_add_all(&import->profile->trace_blocks, run_id,
	                  block_set_number(ends[0], segment->is_stand_in),
	                  block_set_number(ends[1], segment->is_stand_in));
}

static void count_taken(const Skipper *skipper, const char *path, const IndexSegment *segment)
{
	const Selection *selection = &skipper->profile->selection;
	IndexSpan span = segment->sampled;

	if (span.from_ns >= selection->from_ns && span.to_ns < selection->to_ns)
		stk_metrics_leave_out(skipper->profile, segment->taken);
	else if (overlaps(selection, span))
		revisits_add_count(skipper->revisits, path, segment);
}

static void play_resident(const Skipper *skipper, const RecordVisitor *records,
                          const IndexPart *part)
{
	const Selection *selection = &skipper->profile->selection;
	StkImport *import = records->context;
	bool has_later = false;

	/* A last size is enough only if it is from before the selected time. */
	INDEX_FOR_EACH (IndexResident, row, part, INDEX_RESIDENT) {
		has_later |= row->time_ns >= selection->from_ns;
		import->block.end_ns = row->time_ns;
		if (row->time_ns < selection->from_ns)
			records->resident(import,
			                  &(TraceResident){ row->pid, row->kib,
			                                    index_part_text(part, row->name) });
	}
	if (has_later)
		revisits_add_sizes(skipper->revisits, import->name, import->owners.host, part);
}

static void play_inventories(StkImport *import, const IndexPart *part)
{
	INDEX_FOR_EACH (IndexInventory, row, part, INDEX_INVENTORIES) {
		StkInventory *inventory = stk_meet_inventory(
			import, &(TraceInventory){ row->number, row->pid, row->heap, row->time_ns,
		                                   row->entries });

		if (inventory)
			stk_inventory_skip(inventory, row->entries_here);
	}
}

static void note_refusals(const StkImport *import, const IndexPart *part)
{
	const Selection *selection = &import->profile->selection;

	INDEX_FOR_EACH (IndexUnit, unit, part, INDEX_UNITS)
		if (overlaps(selection, unit->sampled) && !(unit->is_held && import->is_ruled_out))
			selection->note_refusal(labels_of(&import->owners, part, unit),
			                        selection->context);
}

static void play_part(const Skipper *skipper, const TraceVisitor *visitor, uint64_t run_id,
                      const IndexPart *part)
{
	const Selection *selection = &skipper->profile->selection;
	const RecordVisitor *records = &visitor->records;
	StkImport *import = records->context;

	records->segment(import, part->segment);
	bool counts = !import->is_ruled_out && !selection->is_outline;

	INDEX_FOR_EACH (IndexSegment, segment, part, INDEX_SEGMENTS) {
		play_segment(visitor, run_id, segment);
		if (counts) /* now, so that a slice has the count at its time */
			count_taken(skipper, import->name, segment);
	}
	if (selection->may_accept && (import->is_ruled_out || !selection->is_outline))
		note_refusals(import, part);
	if (!counts)
		return;
	INDEX_FOR_EACH (IndexLoss, row, part, INDEX_LOSSES)
		records->loss(import, &(TraceLoss){ row->cause, row->samples, row->span.from_ns,
		                                    .to_ns = row->span.to_ns });
	INDEX_FOR_EACH (IndexText, text, part, INDEX_NOTES)
		records->note(import, index_part_text(part, *text));
	play_resident(skipper, records, part);
	play_inventories(import, part);
}

bool skipper_play(Skipper *skipper, const TraceIndex *index, const char *path)
{
	Profile *profile = skipper->profile;
	StkImport import;

	if (must_read(index, skipper))
		return false;
	TraceVisitor visitor = stk_import_begin(&import, profile, path);

	for (guint i = 0; i < index->parts->len; i++)
		play_part(skipper, &visitor, index->run_id, index->parts->pdata[i]);
	stk_import_end(&import);
	recordings_end_one(&profile->recordings);
	profile->quality.input_bytes += index->size;
	return true;
}

bool skipper_skip(Skipper *skipper, const char *path)
{
	const Selection *selection = &skipper->profile->selection;
	bool wants_all = selection->from_ns == INT64_MIN && selection->to_ns == INT64_MAX &&
	                 !selection->may_accept && !selection->is_outline;

	/* An index does not tell which blocks its losses are in, and a slice may have claimed some.
	 */
	if (wants_all || selection->wants_all_held || skipper->profile->claims)
		return false;
	g_autoptr(TraceIndex) index = index_search_find(&skipper->search, path, must_read, skipper);

	return index && skipper_play(skipper, index, path);
}
