#include "converter/import/stk/samples.h"

#include "converter/profile/fleet.h"

static void describe_slice(Profile *profile, const TraceSlice *slice)
{
	int64_t from_ns = slice->window.from_ns;
	StringId options = profile_add_string(profile, slice->options);

	profile->fleet.is_chosen |= slice->is_chosen;
	profile->slice_metric = profile_add_string(profile, slice->metric) ?: profile->slice_metric;
	if (from_ns > 1)
		profile->slice_from_ns = MIN(profile->slice_from_ns ?: from_ns, from_ns);
	if (options && profile->slice_options && options != profile->slice_options)
		options = profile_add_string(profile, "the options of several slices");
	profile->slice_options = options ?: profile->slice_options;
}

void stk_describe_segment(StkImport *import)
{
	const TraceOrigin *origin = &import->segment->origin;
	StringId host = import->owners.host;

	if (import->is_described)
		return;
	import->is_described = true;
	describe_slice(import->profile, &import->segment->slice);
	g_autofree char *rate = g_strdup_printf("%u Hz", origin->frequency);
	fleet_add_fact(import->profile, host, "host", origin->host);
	fleet_add_fact(import->profile, host, "kernel", origin->kernel);
	fleet_add_fact(import->profile, host, "architecture", origin->architecture);
	fleet_add_fact(import->profile, host, "rate", rate);
	fleet_add_fact(import->profile, host, "agent", origin->agent_version);
	for (size_t i = 0; i < origin->label_count; i++) {
		g_autofree char *label =
			g_strdup_printf("%s=%s", origin->labels[i].key, origin->labels[i].value);

		fleet_add_fact(import->profile, host, "label", label);
		fleet_add_agents_key(import->profile, origin->labels[i].key);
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

SliceDraft *stk_draft_of(StkImport *import)
{
	SliceDraft *draft = import->profile->draft;

	if (!draft || import->is_ruled_out)
		return NULL;
	if (import->drafted_end_ns == import->block.end_ns)
		return draft;
	TracePart part = import->part;

	/* An index gives each resident size its own time, after the blocks. */
	part.is_untimed |= import->fate == BLOCK_REPEATED || import->drafted_end_ns >= 0;
	slice_draft_begin_block(draft, &import->block, &part,
	                        part.is_untimed ? import->block.end_ns : import->block_from_ns);
	import->drafted_end_ns = import->block.end_ns;
	return draft;
}

/*
 * A duration that reaches past the selected time keeps the part inside. False if nothing is left.
 */
static bool select_time(TraceWindow window, StoredSample *sample, bool is_duration)
{
	if (!is_duration)
		return trace_window_has(window, sample->time_ns);
	int64_t from_ns = MAX(sample->time_ns - sample->weight, window.from_ns);
	int64_t to_ns = MIN(sample->time_ns, window.to_ns);

	if (from_ns >= to_ns)
		return false;
	sample->weight = to_ns - from_ns;
	sample->time_ns = to_ns;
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
	Sleeps sleeps = observation->continuity.sleeps;
	bool is_first_sight = sleeps > SLEEPS_NONE;

	reading.observation.sample.stack = stack.stack;
	reading.observation.continuity =
		(Continuity){ sleeps, sample->cause == CAUSE_UNINTERRUPTIBLE,
		              is_first_sight ? observation->duration_ns : 0, 0 };
	return reading;
}

static void draft_sample(StkImport *import, const StoredSample *sample, const StkKind *kind,
                         const Observation *observation)
{
	SliceDraft *draft = stk_draft_of(import);

	if (draft)
		slice_draft_add_sample(draft, sample, import->next_row - 1,
		                       kind - import->metrics.kinds, observation);
}

static void add_waker(StkImport *import, const StoredSample *sample)
{
	Profile *profile = import->profile;
	const TraceThread *thread = thread_of(import, sample);
	const Observation *wait =
		import->held_waits ? stk_held_waits_find(import->held_waits, sample->woken_tid)
				   : NULL;

	if (!wait)
		return;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	StackId stack =
		profile_add_stack(profile, 0, waker_mark_add(profile, thread->name, thread->tid));

	if (sample->node)
		profile_list_frames(profile, stack_of(import, sample).stack, frames);
	for (guint i = 0; i < frames->len; i++)
		stack = profile_add_stack(profile, stack, g_array_index(frames, FrameId, i));
	if (stk_draft_of(import))
		slice_draft_add_waker(profile->draft, sample, import->next_row - 1, wait);
	stk_held_waits_wake(import->held_waits, sample->woken_tid, stack,
	                    sample->time_ns < import->window.to_ns ? sample->time_ns : 0);
}

static const TraceInventory *inventory_at(const StkImport *import, uint32_t id)
{
	return &g_array_index(import->segment->inventories, TraceInventory, id);
}

/* NULL if it is of no use. */
static StkInventory *find_inventory(const StkImport *import, const TraceInventory *record)
{
	if (import->is_ruled_out || import->profile->selection.is_outline)
		return NULL;
	return stk_inventories_find(import->profile, import->segment, import->part.run_id, record,
	                            import->fate == BLOCK_REPEATED);
}

StkInventory *stk_meet_inventory(StkImport *import, const TraceInventory *record)
{
	StkInventory *inventory = find_inventory(import, record);

	if (inventory && stk_draft_of(import))
		trace_copier_add_inventory(slice_draft_copier(import->profile->draft), record);
	return inventory;
}

void stk_add_row(void *context, RecordKind kind, uint32_t id)
{
	StkImport *import = context;
	StkInventory *inventory = kind == RECORD_INVENTORY
	                                  ? stk_meet_inventory(import, inventory_at(import, id))
	                                  : NULL;

	if (inventory)
		stk_inventory_check(inventory);
	if (import->profile->draft && !import->is_ruled_out)
		slice_draft_see_row(import->profile->draft, kind, id);
}

/* It is selected by when it was allocated, however much later its inventory is. */
static void add_entry(StkImport *import, StkKind *kind, const StoredSample *sample)
{
	const Selection *selection = &import->profile->selection;
	StkInventory *inventory =
		sample->inventory ? find_inventory(import, inventory_at(import, sample->inventory))
				  : NULL;
	/* Before the recording, which is where a range with no --from begins. */
	int64_t born_ns =
		MAX(sample->born_ns, selection->wants_all_held ? MAX(selection->from_ns, 1) : 1);
	MetricValue values[STK_MAX_FEEDS];
	bool is_selected = false;

	if (!inventory)
		return;
	const GArray *windows = stk_claims_take_row(&import->claims, import->next_row - 1);

	for (guint i = 0; i < windows->len; i++)
		is_selected |= trace_window_has(g_array_index(windows, TraceWindow, i), born_ns);
	if (!is_selected || stk_owners_refuse(&import->owners, sample->thread)) {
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

	draft_sample(import, sample, kind, &reading.observation);
	stk_inventory_add(inventory, &reading);
}

/* Only the search for stalls and wakers minds where the input breaks off. */
static Sleeps believe_sleeps(StkImport *import, const StoredSample *sample, bool is_wait)
{
	if (!import->held_waits || (!is_wait && !sample->sleeps))
		return sample->sleeps;
	Sleeps told = sample->is_after_break ? SLEEPS_FEW : sample->sleeps;
	Sleeps believed = stk_held_waits_see(import->held_waits, thread_of(import, sample)->tid,
	                                     told, is_wait);

	/* A slice may begin anywhere, and so it says itself where the breaks were. */
	return import->segment->slice.id && believed == SLEEPS_FEW ? told : believed;
}

/* `sample` has been cut to the selected time. */
static void add_selected(StkImport *import, StkKind *kind, const StoredSample *sample,
                         Sleeps sleeps, Shadow shadow)
{
	Profile *profile = import->profile;
	bool is_wait = kind && kind->is_wait;
	MetricValue values[STK_MAX_FEEDS];

	/* These only count, so that an index can stand for a file that has no others. */
	if (stk_owners_refuse(&import->owners, sample->thread) || import->is_ruled_out) {
		if (!import->is_ruled_out)
			stk_metrics_leave_out(
				profile,
				stk_metrics_count(kind, sample, thread_of(import, sample)));
		return;
	}
	Sample owner = stk_owners_find(&import->owners, sample->thread,
	                               is_wait ? state_of(sample) : STATE_RUNNING);

	stk_describe_segment(import);
	Observation observation = {
		.sample = owner,
		.time_ns = MIN(sample->time_ns, import->window.to_ns - 1),
		.values = values,
		.value_count =
			kind ? stk_metrics_list_values(&import->metrics, kind, sample, values) : 0,
		.duration_ns = kind && kind->is_duration ? sample->weight : 0,
		.continuity.sleeps = sleeps,
		.shadow = shadow,
	};

	if (!observation.value_count) {
		stk_unknowns_add_sample(&import->unknowns, sample->kind);
		return;
	}
	StkReading reading = reading_of(import, sample, &observation);

	draft_sample(import, sample, kind, &reading.observation);
	if (is_wait && import->held_waits)
		stk_held_waits_add(import->held_waits, thread_of(import, sample)->tid, &reading);
	else
		stk_reading_observe(profile, &reading);
}

/* Gives a shadow the kind of the sample that it stands for. */
static Shadow take_shadow(const StkImport *import, StoredSample *sample)
{
	if (!import->segment->slice.id || sample->kind < SAMPLE_FIRST_SHADOW)
		return SHADOW_NONE;
	sample->kind -= SAMPLE_FIRST_SHADOW;
	return sample->has_selected_owner ? SHADOW_OF_DROPPED : SHADOW_OF_REFUSED;
}

void stk_add_sample(void *context, const StoredSample *stored)
{
	StkImport *import = context;
	StoredSample sample = *stored;
	Shadow shadow = take_shadow(import, &sample);
	StkKind *kind = stk_metrics_find(&import->metrics, sample.kind);
	uint64_t row = import->next_row + sample.skipped;

	import->next_row = row + 1;
	if (kind && kind->is_held) {
		add_entry(import, kind, &sample);
		return;
	}
	if (import->fate == BLOCK_REPEATED)
		return;
	sample.inventory = 0;
	if (kind && kind->is_waker) {
		add_waker(import, &sample);
		return;
	}
	Sleeps sleeps = believe_sleeps(import, &sample, kind && kind->is_wait);
	const GArray *windows = shadow ? stk_claims_look_at_row(&import->claims, row)
	                               : stk_claims_take_row(&import->claims, row);

	for (guint i = 0; i < windows->len; i++) {
		StoredSample part = sample;

		if (select_time(g_array_index(windows, TraceWindow, i), &part,
		                kind && kind->is_duration))
			add_selected(import, kind, &part, sleeps, shadow);
	}
}
