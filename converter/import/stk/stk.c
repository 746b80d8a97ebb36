#include "converter/import/stk/stk.h"

#include "common/trace/scanner.h"
#include "converter/import/importer.h"
#include "converter/import/stk/dump.h"
#include "converter/import/stk/gaps.h"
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
	import->has_command_end = false;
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
		         import->fate == BLOCK_REPEATED,
		         false };

	g_array_append_val(import->profile->fleet.stretches, next);
}

static void cover(void *context, int64_t from_ns, int64_t to_ns)
{
	StkImport *import = context;

	if (import->is_ruled_out)
		return;
	add_to_stretch(import, from_ns, to_ns);
	resident_extend_run(&import->profile->resident, import->block.run_id, to_ns);
	last_stretch(import)->has_command_end |= import->has_command_end;
	host_times_cover_host(import->profile->host_times, import->owners.host,
	                      (Period){ MAX(from_ns, import->profile->selection.from_ns),
	                                MIN(to_ns, import->profile->selection.to_ns) });
	if (profile_cover(import->profile, from_ns, to_ns))
		stk_describe_segment(import);
}

static void add_loss(void *context, const TraceLoss *loss)
{
	const StkImport *import = context;

	if (!import->is_ruled_out)
		stk_add_loss(import->profile, import->name, import->owners.host, loss);
}

static void add_resident(void *context, const TraceResident *row)
{
	const StkImport *import = context;
	Profile *profile = import->profile;
	SizePoint point = { import->block.end_ns, (int64_t)row->kib << 10 };

	if (import->is_ruled_out || profile->selection.is_outline ||
	    point.time_ns >= profile->selection.to_ns)
		return;
	ResidentKey key = { import->owners.host, row->pid, profile_add_string(profile, row->name) };

	resident_add(&profile->resident, key, import->block.run_id, point,
	             profile->selection.from_ns);
}

static void add_note(void *context, const char *text)
{
	const StkImport *import = context;

	if (!import->is_ruled_out)
		fleet_add_note(import->profile, import->owners.host, text);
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
		.earlier_stretches = profile->fleet.stretches->len,
	};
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
}

static bool read_trace(const ByteSource *source, Profile *profile, GError **error)
{
	StkImport import;
	TraceVisitor visitor = stk_import_begin(&import, profile, source->name);
	bool ok = trace_read(source, &profile->trace_blocks, &visitor,
	                     &profile->quality.input_bytes, error);

	stk_import_end(&import);
	return ok;
}

const Importer stk_importer = {
	.name = "stacktap trace",
	.is_recording = true,
	.recognizes = trace_recognizes,
	.read = read_trace,
	.finish = stk_inventories_settle,
	.dump = stk_dump,
};
