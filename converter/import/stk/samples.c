#include "converter/import/stk/samples.h"

void stk_describe_segment(StkImport *import)
{
	const TraceOrigin *origin = &import->segment->origin;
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
	recordings_add_boot(&import->profile->recordings,
	                    profile_add_string(import->profile, origin->boot_id));
	profile_set_period(import->profile, origin->period_ns);
	import->profile->has_uneven_ticks = true;
	stk_metrics_describe(&import->metrics, import->name);
}

/*
 * A duration that reaches past the selected time keeps the part inside. False if nothing is left.
 */
static bool select_time(const Selection *selection, StoredSample *sample, bool is_duration)
{
	if (!is_duration)
		return sample->time_ns >= selection->from_ns && sample->time_ns < selection->to_ns;
	int64_t from_ns = MAX(sample->time_ns - sample->weight, selection->from_ns);
	int64_t to_ns = MIN(sample->time_ns, selection->to_ns);

	if (from_ns >= to_ns)
		return false;
	sample->weight = to_ns - from_ns;
	sample->time_ns = MIN(to_ns, selection->to_ns - 1);
	return true;
}

static WaitState state_of(const StoredSample *sample)
{
	if (sample->cause == CAUSE_THROTTLED)
		return STATE_THROTTLED;
	if (sample->kind == SAMPLE_RUNNABLE)
		return STATE_RUNNABLE;
	return sample->cause == CAUSE_UNINTERRUPTIBLE ? STATE_IO : STATE_SLEEP;
}

static const TraceThread *thread_of(const StkImport *import, const StoredSample *sample)
{
	return &g_array_index(import->segment->threads, TraceThread, sample->thread);
}

static StkStack stack_of(StkImport *import, const StoredSample *sample)
{
	return stk_stacks_stack(import->stacks, sample->node, sample->end >= STACK_TOO_DEEP);
}

static StkReading reading_of(StkImport *import, const StoredSample *sample,
                             const Observation *observation)
{
	bool is_known_end = sample->end < STACK_END_COUNT;
	StkStack stack = stack_of(import, sample);
	StkReading reading = {
		*observation,
		{ .end = is_known_end ? sample->end : STACK_NO_UNWIND_INFO,
		  .module = stack.outermost,
		  .samples = (uint64_t)sample->joined + 1,
		  .why = is_known_end ? NULL : stk_unknowns_add_end(&import->unknowns) },
		sample->unwound_in_kernel,
		import->segment->records_waits,
		sample->demand,
	};
	bool is_first_sight = sample->sleeps > SLEEPS_NONE;

	reading.observation.sample.stack = stack.stack;
	reading.observation.continuity =
		(Continuity){ sample->sleeps, sample->cause == CAUSE_UNINTERRUPTIBLE,
		              is_first_sight ? observation->duration_ns : 0, 0 };
	return reading;
}

static void observe(StkImport *import, const StoredSample *sample, bool is_wait,
                    const Observation *observation)
{
	StkReading reading = reading_of(import, sample, observation);

	if (is_wait && import->held_waits)
		stk_held_waits_add(import->held_waits, thread_of(import, sample)->tid, &reading);
	else
		stk_reading_observe(import->profile, &reading);
}

static void add_waker(StkImport *import, const StoredSample *sample)
{
	Profile *profile = import->profile;
	const TraceThread *thread = thread_of(import, sample);

	if (!import->held_waits || !stk_held_waits_have(import->held_waits, sample->woken_tid))
		return;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	StackId stack =
		profile_add_stack(profile, 0, waker_mark_add(profile, thread->name, thread->tid));

	if (sample->node)
		profile_list_frames(profile, stack_of(import, sample).stack, frames);
	for (guint i = 0; i < frames->len; i++)
		stack = profile_add_stack(profile, stack, g_array_index(frames, FrameId, i));
	stk_held_waits_wake(import->held_waits, sample->woken_tid, stack, sample->time_ns);
}

/* NULL if it is of no use. */
static StkInventory *find_inventory(const StkImport *import, uint32_t id)
{
	if (!id || import->is_ruled_out || import->profile->selection.is_outline)
		return NULL;
	return stk_inventories_find(
		import->profile, &import->segment->origin, import->block.run_id,
		&g_array_index(import->segment->inventories, TraceInventory, id));
}

void stk_add_row(void *context, RecordKind kind, uint32_t id)
{
	StkInventory *inventory = kind == RECORD_INVENTORY ? find_inventory(context, id) : NULL;

	if (inventory)
		stk_inventory_check(inventory);
}

/* It is selected by when it was allocated, however much later its inventory is. */
static void add_entry(StkImport *import, StkKind *kind, const StoredSample *sample)
{
	const Selection *selection = &import->profile->selection;
	StkInventory *inventory = find_inventory(import, sample->inventory);
	/* Before the recording, which is where a range with no --from begins. */
	int64_t born_ns =
		MAX(sample->born_ns, selection->wants_all_held ? MAX(selection->from_ns, 1) : 1);
	MetricValue values[STK_MAX_FEEDS];

	if (!inventory)
		return;
	if (born_ns < selection->from_ns || born_ns >= selection->to_ns ||
	    stk_owners_refuse(&import->owners, sample->thread)) {
		stk_inventory_add(inventory, NULL);
		return;
	}
	stk_describe_segment(import);
	Observation observation = {
		.sample = stk_owners_find(&import->owners, sample->thread, STATE_RUNNING),
		.time_ns = born_ns,
		.values = values,
		.value_count = stk_metrics_list_values(&import->metrics, kind, sample, values),
	};
	StkReading reading = reading_of(import, sample, &observation);

	stk_inventory_add(inventory, &reading);
}

void stk_add_sample(void *context, const StoredSample *stored)
{
	StkImport *import = context;
	Profile *profile = import->profile;
	StoredSample sample = *stored;
	StkKind *kind = stk_metrics_find(&import->metrics, sample.kind);
	bool is_duration = kind && kind->is_duration, is_wait = kind && kind->is_wait;
	MetricValue values[STK_MAX_FEEDS];

	if (kind && kind->is_held) {
		add_entry(import, kind, stored);
		return;
	}
	if (import->fate == BLOCK_REPEATED)
		return;
	if (kind && kind->is_waker) {
		add_waker(import, stored);
		return;
	}
	if (import->held_waits && (is_wait || sample.sleeps))
		sample.sleeps = stk_held_waits_see(
			import->held_waits, thread_of(import, stored)->tid, sample.sleeps, is_wait);
	if (!select_time(&profile->selection, &sample, is_duration))
		return;
	/* These only count, so that an index can stand for a file that has no others. */
	if (stk_owners_refuse(&import->owners, sample.thread) || import->is_ruled_out) {
		if (!import->is_ruled_out)
			stk_metrics_leave_out(
				profile,
				stk_metrics_count(kind, stored, thread_of(import, stored)));
		return;
	}
	Sample owner = stk_owners_find(&import->owners, sample.thread,
	                               is_wait ? state_of(stored) : STATE_RUNNING);

	stk_describe_segment(import);
	Observation observation = {
		.sample = owner,
		.time_ns = sample.time_ns,
		.values = values,
		.value_count =
			kind ? stk_metrics_list_values(&import->metrics, kind, &sample, values) : 0,
		.duration_ns = is_duration ? sample.weight : 0,
	};

	if (observation.value_count)
		observe(import, &sample, is_wait, &observation);
	else
		stk_unknowns_add_sample(&import->unknowns, sample.kind);
}
