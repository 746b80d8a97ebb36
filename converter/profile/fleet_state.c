#include "converter/profile/fleet_state.h"

static void clear_fact(void *fact)
{
	g_free(((HostFact *)fact)->value);
}

void fleet_init(Fleet *fleet)
{
	*fleet = (Fleet){ .stretches = g_array_new(FALSE, FALSE, sizeof(Stretch)),
		          .host_times = g_array_new(FALSE, TRUE, sizeof(Period)),
		          .label_times = g_array_new(FALSE, TRUE, sizeof(Period)) };
	fleet->facts = g_array_new(FALSE, FALSE, sizeof(HostFact));
	g_array_set_clear_func(fleet->facts, clear_fact);
	fleet->known_facts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	fleet->agents_keys = g_hash_table_new(NULL, NULL);
	interner_init(&fleet->noted, sizeof(HostNote));
}

void fleet_clear(Fleet *fleet)
{
	g_array_unref(fleet->stretches);
	g_array_unref(fleet->host_times);
	g_array_unref(fleet->label_times);
	g_array_unref(fleet->facts);
	g_hash_table_unref(fleet->known_facts);
	g_hash_table_unref(fleet->agents_keys);
	interner_clear(&fleet->noted);
}

void periods_widen(GArray *periods, uint32_t id, Period more)
{
	if (id >= periods->len)
		g_array_set_size(periods, id + 1);
	period_widen(&g_array_index(periods, Period, id), more);
}
