#include "converter/import/stk/owners.h"

#include "converter/profile/fleet.h"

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
	stk_owners_clear(owners);
	*owners = (StkOwners){ profile, segment, profile_add_string(profile, host), labels,
		               g_array_new(FALSE, TRUE, sizeof(Sample)) };
}

void stk_owners_clear(StkOwners *owners)
{
	g_clear_pointer(&owners->known, g_array_unref);
}

bool stk_owners_may_be_selected(const StkOwners *owners)
{
	static const char *const keys_of_threads[] = { UNIT_LABEL, CONTAINER_LABEL, NULL };
	const Selection *selection = &owners->profile->selection;

	return !selection->may_accept ||
	       selection->may_accept(owners->profile, owners->labels,
	                             owners->segment->labels_threads ? NULL : keys_of_threads,
	                             selection->context);
}

Sample stk_owners_find(StkOwners *owners, uint32_t thread)
{
	const TraceThread *stored = &g_array_index(owners->segment->threads, TraceThread, thread);
	Profile *profile = owners->profile;

	if (thread >= owners->known->len)
		g_array_set_size(owners->known, thread + 1);
	Sample *owner = &g_array_index(owners->known, Sample, thread);

	if (!owner->thread) {
		Thread added = { .pid = stored->pid, .tid = stored->tid, .host = owners->host };

		added.process_name = profile_add_string(profile, stored->process_name);
		added.name = profile_add_string(profile, stored->name);
		owner->thread = profile_add_thread(profile, added);
		owner->labels = add_if_known(profile, owners->labels, UNIT_LABEL, stored->unit);
		owner->labels =
			add_if_known(profile, owner->labels, CONTAINER_LABEL, stored->container);
		for (const char *const *label = stored->labels; label && *label; label += 2)
			owner->labels = add_if_known(profile, owner->labels, label[0], label[1]);
	}
	return *owner;
}
