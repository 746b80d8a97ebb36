#include "converter/profile/fleet_state.h"

void fleet_init(Fleet *fleet)
{
	*fleet = (Fleet){ .stretches = g_array_new(FALSE, FALSE, sizeof(Stretch)),
		          .host_times = g_array_new(FALSE, TRUE, sizeof(Presence)),
		          .label_times = g_array_new(FALSE, TRUE, sizeof(Presence)) };
	fleet->agents_keys = g_hash_table_new(NULL, NULL);
	interner_init(&fleet->noted, sizeof(HostNote));
}

void fleet_clear(Fleet *fleet)
{
	g_array_unref(fleet->stretches);
	g_array_unref(fleet->host_times);
	g_array_unref(fleet->label_times);
	g_hash_table_unref(fleet->agents_keys);
	interner_clear(&fleet->noted);
}

void presence_widen(Presence *presence, Presence more)
{
	if (more.to_ns <= 0)
		return;
	presence->from_ns = presence->to_ns ? MIN(presence->from_ns, more.from_ns) : more.from_ns;
	presence->to_ns = MAX(presence->to_ns, more.to_ns);
}

void presences_widen(GArray *presences, uint32_t id, Presence more)
{
	if (id >= presences->len)
		g_array_set_size(presences, id + 1);
	presence_widen(&g_array_index(presences, Presence, id), more);
}
