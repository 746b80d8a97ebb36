#include "agent/runtime/go/roster.h"

#include "common/base/clock.h"

#define STILL_NS (30 * NS_PER_SECOND)

enum {
	MAX_PLACES = 1 << 22, /* the rest are left to the lots */
	KIND_BITS = 12,
	MOMENT_BITS = 18,
	MAX_RARE = 16,
	MAX_WATCHES = 1024,
	MAX_MOVING_WATCHES = 128, /* so that many which move alike leave room for the rare */
};

typedef struct {
	uint32_t kind : KIND_BITS;
	uint32_t moment : MOMENT_BITS; /* a hash that changes when it runs */
	uint32_t is_seen : 1;
	uint32_t is_watched : 1;
} Entry;

void go_roster_clear(GoRoster *roster)
{
	g_clear_pointer(&roster->entries, g_array_unref);
	g_clear_pointer(&roster->watches, g_array_unref);
	g_clear_pointer(&roster->kind_counts, g_free);
}

static Entry *entry_at(const GoRoster *roster, uint32_t place)
{
	return place < roster->entries->len ? &g_array_index(roster->entries, Entry, place) : NULL;
}

static bool is_rare(const GoRoster *roster, const Entry *entry)
{
	return roster->kind_counts[entry->kind] <= MAX_RARE;
}

void go_roster_update(GoRoster *roster, uint32_t length, int64_t now_ns)
{
	if (!roster->entries) {
		roster->entries = g_array_new(FALSE, TRUE, sizeof(Entry));
		roster->watches = g_array_new(FALSE, FALSE, sizeof(GoWatch));
		roster->kind_counts = g_new0(uint32_t, 1 << KIND_BITS);
	}
	if (roster->unseen_from == roster->unseen_to &&
	    MIN(length, MAX_PLACES) > roster->entries->len) {
		roster->unseen_from = roster->entries->len;
		roster->unseen_to = MIN(length, MAX_PLACES);
		g_array_set_size(roster->entries, roster->unseen_to);
	}
	for (guint i = roster->watches->len; i--;) {
		const GoWatch *watch = &g_array_index(roster->watches, GoWatch, i);
		Entry *entry = entry_at(roster, watch->place);

		entry->is_watched = is_rare(roster, entry) ||
		                    (watch->moved_ns && now_ns - watch->moved_ns < STILL_NS &&
		                     roster->watches->len < MAX_WATCHES);
		if (!entry->is_watched)
			g_array_remove_index_fast(roster->watches, i);
	}
}

size_t go_roster_take_unseen(GoRoster *roster, uint32_t *first)
{
	size_t count = MIN(roster->unseen_to - roster->unseen_from, GO_MAX_GLANCES);

	*first = roster->unseen_to -= count;
	return count;
}

bool go_roster_is_watched(const GoRoster *roster, uint32_t place)
{
	const Entry *entry = entry_at(roster, place);

	return entry && entry->is_watched;
}

/* True if it has moved. */
static bool update_entry(GoRoster *roster, Entry *entry, const Goroutine *goroutine)
{
	Entry before = *entry;

	roster->kind_counts[entry->kind] -= entry->is_seen;
	entry->kind = mix_hash(0, goroutine->kind) >> (64 - KIND_BITS);
	entry->moment =
		mix_hash(mix_hash(0, goroutine->id), goroutine->turns) >> (64 - MOMENT_BITS);
	entry->is_seen = true;
	roster->kind_counts[entry->kind]++;
	return before.is_seen && (entry->kind != before.kind || entry->moment != before.moment);
}

bool go_roster_note(GoRoster *roster, uint32_t place, const Goroutine *goroutine, int64_t now_ns)
{
	Entry *entry = entry_at(roster, place);

	if (!entry)
		return false;
	bool has_moved = update_entry(roster, entry, goroutine);
	GoWatch watch = { place, goroutine->address, has_moved ? now_ns : 0 };
	size_t room = is_rare(roster, entry) ? MAX_WATCHES : has_moved ? MAX_MOVING_WATCHES : 0;

	entry->is_watched = roster->watches->len < room;
	if (entry->is_watched)
		g_array_append_val(roster->watches, watch);
	return room;
}

bool go_roster_note_watched(GoRoster *roster, GoWatch *watch, const Goroutine *goroutine,
                            int64_t now_ns)
{
	bool has_moved = update_entry(roster, entry_at(roster, watch->place), goroutine);

	if (has_moved)
		watch->moved_ns = now_ns;
	return has_moved;
}
