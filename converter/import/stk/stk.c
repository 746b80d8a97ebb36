#include "converter/import/stk/stk.h"

#include "common/base/error.h"
#include "common/trace/scanner.h"
#include "converter/import/importer.h"
#include "converter/import/stk/dump.h"
#include "converter/import/stk/gaps.h"
#include "converter/import/stk/slices.h"
#include "converter/profile/fleet.h"

static void begin_segment(void *context, const TraceSegment *segment)
{
	StkImport *import = context;

	stk_stacks_free(import->stacks);
	import->stacks = stk_stacks_new(import->profile, segment, &import->unknowns);
	import->segment = segment;
	stk_metrics_begin(&import->metrics, import->profile, segment);
	import->is_described = false;
	stk_owners_begin(&import->owners, import->profile, segment);
	import->is_ruled_out = !stk_owners_may_be_selected(&import->owners);
	import->block_from_ns = segment->start_ns;
	stk_slices_begin_segment(import);
	if (import->profile->draft)
		slice_draft_begin_segment(import->profile->draft, segment, import->window);
}

static void begin_block(void *context, const BlockHeader *header, G_GNUC_UNUSED uint64_t offset,
                        BlockFate fate)
{
	StkImport *import = context;

	if (header->run_id != import->block.run_id ||
	    header->sequence != import->block.sequence + 1 || header->flags & BLOCK_STAND_IN ||
	    fate != BLOCK_USED)
		stk_held_waits_break(import->held_waits);
	import->block = *header;
	import->fate = fate;
	import->part = (TracePart){ header->run_id, block_number(header), import->is_revisit };
	import->next_row = 0;
	import->has_command_end = false;
	import->drafted_end_ns = -1;
	stk_claims_begin_block(&import->claims, &import->part);
}

/* Of this file, or NULL. */
static Stretch *last_stretch(const StkImport *import)
{
	GArray *all = import->profile->fleet.stretches;

	return all->len > import->earlier_stretches ? &g_array_index(all, Stretch, all->len - 1)
	                                            : NULL;
}

static void add_to_stretch(StkImport *import, int64_t from_ns, int64_t to_ns)
{
	const BlockHeader *block = &import->block;
	Stretch *last = last_stretch(import);

	if (last && last->run_id == block->run_id) {
		last->last_sequence = MAX(last->last_sequence, block->sequence);
		last->to_ns = MAX(last->to_ns, to_ns);
		return;
	}
	Stretch next = { block->run_id,
		         block->sequence,
		         block->sequence,
		         from_ns,
		         to_ns,
		         import->owners.host,
		         import->fate == BLOCK_REPEATED || import->claims.is_shared,
		         .is_sliced = import->segment->slice.id != 0 };

	g_array_append_val(import->profile->fleet.stretches, next);
}

static void cover(void *context, int64_t from_ns, int64_t to_ns)
{
	StkImport *import = context;

	/* An index tells these two only here. */
	import->block_from_ns = from_ns;
	import->block.end_ns = to_ns;
	if (import->fate != BLOCK_REPEATED && stk_draft_of(import))
		slice_draft_end_block(import->profile->draft, import->has_command_end,
		                      import->claims.is_shared);
	import->block_from_ns = to_ns;
	if (import->is_ruled_out)
		return;
	resident_extend_run(&import->profile->resident, import->part.run_id, to_ns);
	if (import->part.is_untimed)
		return;
	add_to_stretch(import, from_ns, to_ns);
	last_stretch(import)->has_command_end |= import->has_command_end;
	host_times_cover_host(import->profile->host_times, import->owners.host,
	                      (Period){ MAX(from_ns, import->profile->selection.from_ns),
	                                MIN(to_ns, import->profile->selection.to_ns) });
	if (profile_cover(import->profile, from_ns, to_ns))
		stk_describe_segment(import);
}

static void add_loss(void *context, const TraceLoss *loss)
{
	StkImport *import = context;
	const GArray *windows = stk_claims_look_at_losses(&import->claims);

	for (guint i = 0; !import->is_ruled_out && i < windows->len; i++) {
		TraceLoss part = *loss;

		part.input = loss->input ?: import->name;
		if (!stk_narrow_loss(&part, g_array_index(windows, TraceWindow, i)))
			continue;
		stk_add_loss(import->profile, import->owners.host, &part);
		if (stk_draft_of(import))
			trace_copier_add_loss(slice_draft_copier(import->profile->draft), &part);
	}
}

static void add_resident(void *context, const TraceResident *row)
{
	StkImport *import = context;
	Profile *profile = import->profile;
	SizePoint point = { import->block.end_ns, (int64_t)row->kib << 10 };

	if (import->is_ruled_out || profile->selection.is_outline ||
	    point.time_ns >= profile->selection.to_ns)
		return;
	ResidentKey key = { import->owners.host, row->pid, profile_add_string(profile, row->name) };

	resident_add(&profile->resident, key, import->part.run_id, point,
	             profile->selection.from_ns);
	if (stk_draft_of(import))
		slice_draft_add_resident(profile->draft, row);
}

static void add_note(void *context, const char *text)
{
	StkImport *import = context;

	if (!import->is_ruled_out)
		fleet_add_note(import->profile, import->owners.host, text);
	if (stk_draft_of(import))
		slice_draft_add_note(import->profile->draft, text);
}

static void note_command_end(void *context)
{
	((StkImport *)context)->has_command_end = true;
}

static void add_gap(void *context, const TraceGap *gap)
{
	const StkImport *import = context;
	Stretch *last = last_stretch(import);

	stk_held_waits_break(import->held_waits);
	if (import->is_ruled_out && !gap->is_between_hosts)
		return;
	stk_add_gap(import->profile, gap->is_between_hosts ? 0 : import->owners.host, gap);
	/* That time is accounted for, and is no second gap between runs. */
	if (last)
		last->to_ns = MAX(last->to_ns, gap->to_ns);
}

TraceVisitor stk_import_begin(StkImport *import, Profile *profile, const char *name)
{
	*import = (StkImport){
		.profile = profile,
		.name = name,
		.held_waits = profile->selection.wants_wakers ? stk_held_waits_new(profile) : NULL,
		.hosts = g_hash_table_new(NULL, NULL),
		.earlier_stretches = profile->fleet.stretches->len,
	};
	stk_claims_init(&import->claims, profile);
	MetricId samples = profile_add_standard_metric(profile, METRIC_SAMPLES);
	profile_add_standard_metric(profile, METRIC_CPU);
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = samples;
	return (TraceVisitor){
		.records = { .context = import,
		             .segment = begin_segment,
		             .row = stk_add_row,
		             .sample = stk_add_sample,
		             .loss = add_loss,
		             .resident = add_resident,
		             .note = add_note,
		             .command_end = note_command_end,
		             .part = stk_slices_take_part,
		             .kept_gap = stk_slices_take_gap,
		             .left_out = stk_slices_take_left_out,
		             .covered = cover },
		.block = begin_block,
		.gap = add_gap,
		.wants_repeated_samples = profile->selection.wants_all_held,
	};
}

void stk_import_end(StkImport *import)
{
	stk_held_waits_free(import->held_waits);
	stk_unknowns_report(&import->unknowns, import->profile, import->name);
	stk_stacks_free(import->stacks);
	stk_owners_clear(&import->owners);
	stk_claims_clear(&import->claims);
	g_hash_table_unref(import->hosts);
}

static bool read_trace(const ByteSource *source, Profile *profile, GError **error)
{
	StkImport import;
	TraceVisitor visitor = stk_import_begin(&import, profile, source->name);
	bool ok = trace_read(source, &profile->trace_blocks, &visitor,
	                     &profile->quality.input_bytes, error);

	stk_import_end(&import);
	return ok &&
	       (!import.claims.are_too_many || fail(error, ERROR_LIMIT,
	                                            "%s: more than %d slices have parts of the "
	                                            "same moment; merge some of them first",
	                                            source->name, STK_MAX_CLAIMS));
}

const Importer stk_importer = {
	.name = "stacktap trace",
	.is_recording = true,
	.recognizes = trace_recognizes,
	.read = read_trace,
	.finish = stk_inventories_settle,
	.dump = stk_dump,
};
