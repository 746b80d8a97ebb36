#include "converter/import/stk/owners.h"

#include "converter/profile/fleet.h"

typedef struct {
	bool is_judged;
	bool is_refused;
	LabelSetId of_unit;
	Thread thread;
	Sample sample;
	LabelSetId in_state[STATE_COUNT]; /* 0 until first needed */
} Owner;

/* Of two with one key the first stays, so the agent's own labels win. */
static LabelSetId add_label(Profile *profile, LabelSetId set, const char *key, const char *value)
{
	return profile_label_value(profile, set, key) ? set
	                                              : profile_add_label(profile, set, key, value);
}

static LabelSetId add_if_known(Profile *profile, LabelSetId set, const char *key, const char *value)
{
	return *value ? add_label(profile, set, key, value) : set;
}

void stk_owners_begin(StkOwners *owners, Profile *profile, const TraceSegment *segment)
{
	const TraceOrigin *origin = &segment->origin;
	const char *host = trace_origin_host(origin);
	LabelSetId labels = add_if_known(profile, 0, HOST_LABEL, host);

	for (size_t i = 0; i < origin->label_count; i++)
		labels = add_label(profile, labels, origin->labels[i].key, origin->labels[i].value);
	StkThreadNames *names = g_steal_pointer(&owners->names) ?: stk_thread_names_new();

	stk_owners_clear(owners);
	*owners = (StkOwners){ profile,
		               segment,
		               profile_add_string(profile, host),
		               labels,
		               g_array_new(FALSE, TRUE, sizeof(Owner)),
		               names };
}

void stk_owners_clear(StkOwners *owners)
{
	g_clear_pointer(&owners->known, g_array_unref);
	g_clear_pointer(&owners->names, stk_thread_names_free);
}

bool stk_owners_may_be_selected(const StkOwners *owners)
{
	const Selection *selection = &owners->profile->selection;

	return !selection->may_accept ||
	       selection->may_accept(owners->profile, owners->labels,
	                             OPEN_UNITS |
	                                     (owners->segment->labels_threads ? OPEN_OTHERS : 0),
	                             selection->context);
}

bool stk_host_may_be_selected(Profile *profile, const char *host)
{
	const Selection *selection = &profile->selection;

	return !selection->may_accept ||
	       selection->may_accept(profile, add_if_known(profile, 0, HOST_LABEL, host),
	                             OPEN_UNITS | OPEN_OTHERS, selection->context);
}

static Thread thread_of(const StkOwners *owners, const TraceThread *stored)
{
	return (Thread){ stored->pid, stored->tid,
		         profile_add_string(owners->profile, stored->process_name),
		         profile_add_string(owners->profile, stored->name), owners->host };
}

/* A block has its threads before its samples, so a name reaches back to the block's start. */
static void note_new_threads(StkOwners *owners)
{
	const GArray *threads = owners->segment->threads;

	for (guint i = owners->known->len; i < threads->len; i++) {
		const TraceThread *stored = &g_array_index(threads, TraceThread, i);

		if (stored->is_named_by_runtime)
			stk_thread_names_note(owners->names, thread_of(owners, stored));
	}
	g_array_set_size(owners->known, threads->len);
}

static LabelSetId add_runtime_labels(Profile *profile, LabelSetId set, Thread thread,
                                     const char *const *stored)
{
	const Selection *selection = &profile->selection;
	g_autofree const char **labels =
		g_memdup2(stored, (g_strv_length((char **)stored) + 1) * sizeof *stored);

	if (selection->limit_labels)
		selection->limit_labels(profile, thread, labels, selection->context);
	for (const char **label = labels; *label; label += 2)
		if (**label)
			set = add_if_known(profile, set, label[0], label[1]);
	return set;
}

OpenKeys stk_thread_open_keys(const TraceSegment *segment, const TraceThread *thread)
{
	for (const char *const *label = thread->labels; label && *label; label += 2)
		if (fleet_key_is_of_unit(*label))
			return OPEN_UNITS | OPEN_OTHERS;
	return segment->labels_threads || thread->labels ? OPEN_OTHERS : 0;
}

LabelSetId stk_owners_labels_of_unit(const StkOwners *owners, const char *unit,
                                     const char *container)
{
	LabelSetId labels = add_if_known(owners->profile, owners->labels, UNIT_LABEL, unit);

	return add_if_known(owners->profile, labels, CONTAINER_LABEL, container);
}

static void judge(const StkOwners *owners, Owner *owner, const TraceThread *stored)
{
	const Selection *selection = &owners->profile->selection;

	owner->is_judged = true;
	owner->of_unit = stk_owners_labels_of_unit(owners, stored->unit, stored->container);
	owner->is_refused = selection->may_accept &&
	                    !selection->may_accept(owners->profile, owner->of_unit,
	                                           stk_thread_open_keys(owners->segment, stored),
	                                           selection->context);
	if (owner->is_refused)
		selection->note_refusal(owner->of_unit, selection->context);
}

static Owner *find_owner(StkOwners *owners, uint32_t thread)
{
	const GArray *threads = owners->segment->threads;

	if (owners->known->len < threads->len)
		note_new_threads(owners);
	Owner *owner = &g_array_index(owners->known, Owner, thread);

	if (!owner->is_judged)
		judge(owners, owner, &g_array_index(threads, TraceThread, thread));
	return owner;
}

bool stk_owners_refuse(StkOwners *owners, uint32_t thread)
{
	return owners->profile->selection.may_accept && find_owner(owners, thread)->is_refused;
}

Sample stk_owners_find(StkOwners *owners, uint32_t thread, WaitState state)
{
	const TraceThread *stored = &g_array_index(owners->segment->threads, TraceThread, thread);
	Profile *profile = owners->profile;
	Owner *owner = find_owner(owners, thread);
	Sample *sample = &owner->sample;

	if (!sample->thread) {
		owner->thread = thread_of(owners, stored);
		sample->labels = owner->of_unit;
		if (stored->labels)
			sample->labels = add_runtime_labels(profile, sample->labels, owner->thread,
			                                    stored->labels);
	}
	bool is_renamed = !stored->is_named_by_runtime &&
	                  stk_thread_names_apply(owners->names, &owner->thread);

	if (!sample->thread || is_renamed)
		sample->thread = profile_add_thread(profile, owner->thread);
	if (state == STATE_RUNNING)
		return *sample;
	if (!owner->in_state[state])
		owner->in_state[state] = wait_state_add(profile, sample->labels, state);
	return (Sample){ .thread = sample->thread, .labels = owner->in_state[state] };
}
