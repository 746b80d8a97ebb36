/* Imports stacktap's own traces. */
#include <stdlib.h>

#include "common/trace/reader.h"
#include "common/trace/scanner.h"
#include "converter/import/importer.h"
#include "converter/import/stk/dump.h"
#include "converter/import/stk/gaps.h"
#include "converter/import/stk/owners.h"
#include "converter/import/stk/stacks.h"
#include "converter/profile/timeline.h"

typedef struct {
	Profile *profile;
	const char *name;
	MetricId samples;
	MetricId cpu;
	MetricId wait; /* NO_METRIC until the trace turns out to have them */
	MetricId calls;

	/* Of the current segment. */
	const TraceOrigin *origin;
	bool records_waits;
	StkStacks *stacks;
	StkOwners owners;
	bool is_described;
	bool is_ruled_out; /* by its labels, so neither its time nor its faults count */

	BlockHeader block; /* the current one */
	BlockFate fate;
	bool has_command_end;
	uint64_t described_run;
	guint earlier_stretches; /* of other files */
} Import;

static void add_wait_metrics(Import *import)
{
	Profile *profile = import->profile;

	import->wait = profile_add_standard_metric(profile, METRIC_WAIT);
	MetricId wall = profile_add_standard_metric(profile, METRIC_WALL);
	if (profile->default_metric == NO_METRIC || profile->default_metric == import->samples ||
	    profile->default_metric == import->cpu)
		profile->default_metric = wall;
}

static void begin_segment(void *context, const TraceSegment *segment)
{
	Import *import = context;
	const TraceOrigin *origin = &segment->origin;

	stk_stacks_free(import->stacks);
	import->stacks = stk_stacks_new(import->profile, segment);
	import->origin = origin;
	import->records_waits = segment->records_waits;
	import->is_described = false;
	stk_owners_begin(&import->owners, import->profile, segment);
	import->is_ruled_out = !stk_owners_may_be_selected(&import->owners);
}

/* Only the segments that are selected have a say in what the profile is. */
static void describe_segment(Import *import)
{
	const TraceOrigin *origin = import->origin;
	Quality *quality = &import->profile->quality;

	if (import->is_described)
		return;
	import->is_described = true;
	g_autofree char *rate = g_strdup_printf("%u Hz", origin->frequency);
	quality_add_fact(quality, "host", origin->host);
	quality_add_fact(quality, "kernel", origin->kernel);
	quality_add_fact(quality, "architecture", origin->architecture);
	quality_add_fact(quality, "rate", rate);
	quality_add_fact(quality, "agent", origin->agent_version);
	for (size_t i = 0; i < origin->label_count; i++) {
		g_autofree char *label =
			g_strdup_printf("%s=%s", origin->labels[i].key, origin->labels[i].value);

		quality_add_fact(quality, "label", label);
	}
	if (import->described_run != import->block.run_id)
		recordings_end_one(&import->profile->recordings);
	import->described_run = import->block.run_id;
	profile_set_period(import->profile, origin->period_ns);
	import->profile->has_uneven_ticks = true;
	if (import->records_waits)
		add_wait_metrics(import);
}

static void begin_block(void *context, const BlockHeader *header, G_GNUC_UNUSED uint64_t offset,
                        BlockFate fate)
{
	Import *import = context;

	import->block = *header;
	import->fate = fate;
	import->has_command_end = false;
}

/* Of this file, or NULL. */
static Stretch *last_stretch(const Import *import)
{
	GArray *all = import->profile->fleet.stretches;

	return all->len > import->earlier_stretches ? &g_array_index(all, Stretch, all->len - 1)
	                                            : NULL;
}

static void add_to_stretch(Import *import, int64_t from_ns, int64_t to_ns)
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
	Import *import = context;

	if (import->is_ruled_out)
		return;
	add_to_stretch(import, from_ns, to_ns);
	last_stretch(import)->has_command_end |= import->has_command_end;
	if (profile_cover(import->profile, from_ns, to_ns))
		describe_segment(import);
}

static bool is_wait(SampleKind kind)
{
	return kind == SAMPLE_BLOCKED || kind == SAMPLE_RUNNABLE;
}

/* A wait that reaches past the selected time keeps the part inside. False if nothing is left. */
static bool select_time(const Selection *selection, StoredSample *sample)
{
	if (!is_wait(sample->kind))
		return sample->time_ns >= selection->from_ns && sample->time_ns < selection->to_ns;
	int64_t from_ns = MAX(sample->time_ns - sample->weight, selection->from_ns);
	int64_t to_ns = MIN(sample->time_ns, selection->to_ns);

	if (from_ns >= to_ns)
		return false;
	sample->weight = to_ns - from_ns;
	sample->time_ns = MIN(to_ns, selection->to_ns - 1);
	return true;
}

enum { MAX_VALUES = 2 };

static size_t list_values(Import *import, const StoredSample *sample, MetricValue *values)
{
	size_t count = 0;
	int64_t ns = sample->weight;

	if (sample->kind == SAMPLE_CALLS) {
		if (import->calls == NO_METRIC)
			import->calls = profile_add_standard_metric(import->profile, METRIC_CALLS);
		values[count++] = (MetricValue){ import->calls, sample->weight };
		return count;
	}
	if (sample->kind == SAMPLE_CPU) {
		if (__builtin_mul_overflow(sample->weight, import->origin->period_ns, &ns))
			profile_mark_overflow(import->profile, import->cpu);
		values[count++] = (MetricValue){ import->samples, sample->weight };
		values[count++] = (MetricValue){ import->cpu, ns };
	} else {
		if (import->wait == NO_METRIC)
			add_wait_metrics(import);
		values[count++] = (MetricValue){ import->wait, ns };
	}
	return count;
}

static void add_sample(void *context, const StoredSample *stored)
{
	Import *import = context;
	Profile *profile = import->profile;
	StoredSample sample = *stored;
	MetricValue values[MAX_VALUES];

	if (sample.kind > SAMPLE_CALLS || !select_time(&profile->selection, &sample))
		return;
	Sample owner = stk_owners_find(&import->owners, sample.thread);

	/* The selection still gets to refuse it, and can then say what there is to choose from. */
	if (import->is_ruled_out) {
		profile->selection.accepts(profile, owner, profile->selection.context);
		return;
	}
	describe_segment(import);
	StackEnd end = sample.end < STACK_END_COUNT ? sample.end : STACK_NO_UNWIND_INFO;
	StkStack stack = stk_stacks_stack(import->stacks, sample.node, end >= STACK_TOO_DEEP);
	Observation observation = {
		.sample = { stack.stack, owner.thread, owner.labels },
		.time_ns = sample.time_ns,
		.values = values,
		.value_count = list_values(import, &sample, values),
		.duration_ns = is_wait(sample.kind) ? sample.weight : 0,
	};

	if (!profile_observe(profile, &observation))
		return;
	profile->recordings.current.records_waits |= import->records_waits;
	if (sample.time_ns < profile->start_ns || sample.time_ns > profile->end_ns)
		profile_cover(profile, sample.time_ns, sample.time_ns);
	profile->demands[sample.demand]++;
	if (sample.kind == SAMPLE_CPU) {
		quality_count_stack(&profile->quality, end, stack.outermost, sample.weight);
		if (sample.unwound_in_kernel && end != STACK_NO_USER_PART)
			quality_count_unwound_in_kernel(&profile->quality, sample.weight);
	} else if (is_wait(sample.kind)) {
		quality_count_wait(&profile->quality, end, sample.weight);
	}
}

static void add_loss(void *context, const TraceLoss *loss)
{
	const Import *import = context;

	if (!import->is_ruled_out)
		stk_add_loss(import->profile, import->name, import->owners.host, loss);
}

static void add_note(void *context, const char *text)
{
	const Import *import = context;

	if (!import->is_ruled_out)
		fleet_add_note(import->profile, import->owners.host, text);
}

static void note_command_end(void *context)
{
	((Import *)context)->has_command_end = true;
}

static void add_gap(void *context, const TraceGap *gap)
{
	const Import *import = context;
	Stretch *last = last_stretch(import);

	if (import->is_ruled_out && !gap->is_between_hosts)
		return;
	stk_add_gap(import->profile, gap->is_between_hosts ? 0 : import->owners.host, gap);
	/* That time is accounted for, and is no second gap between runs. */
	if (last)
		last->to_ns = MAX(last->to_ns, gap->to_ns);
}

static bool read_trace(const ByteSource *source, Profile *profile, GError **error)
{
	Import import = {
		.profile = profile,
		.name = source->name,
		.wait = NO_METRIC,
		.calls = NO_METRIC,
		.earlier_stretches = profile->fleet.stretches->len,
	};
	TraceVisitor visitor = {
		.records = { .context = &import,
		             .segment = begin_segment,
		             .sample = add_sample,
		             .loss = add_loss,
		             .note = add_note,
		             .command_end = note_command_end,
		             .covered = cover },
		.block = begin_block,
		.gap = add_gap,
	};

	import.samples = profile_add_standard_metric(profile, METRIC_SAMPLES);
	import.cpu = profile_add_standard_metric(profile, METRIC_CPU);
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = import.samples;
	bool ok = trace_read(source, &profile->trace_blocks, &visitor,
	                     &profile->quality.input_bytes, error);
	stk_stacks_free(import.stacks);
	stk_owners_clear(&import.owners);
	return ok;
}

const Importer stk_importer = {
	.name = "stacktap trace",
	.is_recording = true,
	.recognizes = trace_recognizes,
	.read = read_trace,
	.dump = stk_dump,
};
