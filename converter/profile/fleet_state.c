#include "converter/profile/fleet_state.h"

void fleet_init(Fleet *fleet)
{
	*fleet = (Fleet){ .stretches = g_array_new(FALSE, FALSE, sizeof(Stretch)) };
	interner_init(&fleet->noted, sizeof(HostNote));
}

void fleet_clear(Fleet *fleet)
{
	g_array_unref(fleet->stretches);
	interner_clear(&fleet->noted);
}
