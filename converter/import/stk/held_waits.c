#include "converter/import/stk/held_waits.h"

/* A wait that adds to more metrics is not held. */
enum { MAX_HELD_VALUES = 2 };

typedef struct {
	bool is_held;
	StkReading reading;
	MetricValue values[MAX_HELD_VALUES];
} Slot;

struct StkHeldWaits {
	Profile *profile;
	GHashTable
		*numbers; /* of the slots, plus 1, by the TID of each thread seen since a break */
	GArray *slots;
};

StkHeldWaits *stk_held_waits_new(Profile *profile)
{
	StkHeldWaits held = { profile, g_hash_table_new(NULL, NULL),
		              g_array_new(FALSE, TRUE, sizeof(Slot)) };

	return g_memdup2(&held, sizeof held);
}

static void let_go(StkHeldWaits *held, Slot *slot)
{
	if (!slot->is_held)
		return;
	slot->is_held = false;
	slot->reading.observation.values = slot->values;
	stk_reading_observe(held->profile, &slot->reading);
}

void stk_held_waits_break(StkHeldWaits *held)
{
	if (!held)
		return;
	for (guint i = 0; i < held->slots->len; i++)
		let_go(held, &g_array_index(held->slots, Slot, i));
	g_array_set_size(held->slots, 0);
	g_hash_table_remove_all(held->numbers);
}

void stk_held_waits_free(StkHeldWaits *held)
{
	if (!held)
		return;
	stk_held_waits_break(held);
	g_hash_table_unref(held->numbers);
	g_array_unref(held->slots);
	g_free(held);
}

static Slot *find_slot(const StkHeldWaits *held, uint32_t tid)
{
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(held->numbers, GUINT_TO_POINTER(tid)));

	return number ? &g_array_index(held->slots, Slot, number - 1) : NULL;
}

Sleeps stk_held_waits_see(StkHeldWaits *held, uint32_t tid, Sleeps sleeps, bool is_wait)
{
	Slot *slot = find_slot(held, tid);

	if (sleeps > SLEEPS_MANY)
		sleeps = SLEEPS_UNTOLD;
	if (slot) {
		if (!is_wait || sleeps != SLEEPS_NONE)
			let_go(held, slot);
		return sleeps;
	}
	g_array_set_size(held->slots, held->slots->len + 1);
	g_hash_table_insert(held->numbers, GUINT_TO_POINTER(tid),
	                    GUINT_TO_POINTER(held->slots->len));
	return sleeps == SLEEPS_NONE || sleeps == SLEEPS_ONE ? SLEEPS_FEW : sleeps;
}

static bool continues(const Slot *slot, const Observation *next)
{
	const Observation *last = &slot->reading.observation;
	int64_t sum;

	if (!slot->is_held || memcmp(&last->sample, &next->sample, sizeof next->sample) != 0 ||
	    last->value_count != next->value_count || next->time_ns < last->time_ns)
		return false;
	for (size_t i = 0; i < next->value_count; i++)
		if (slot->values[i].metric != next->values[i].metric ||
		    __builtin_add_overflow(slot->values[i].value, next->values[i].value, &sum))
			return false;
	return true;
}

void stk_held_waits_add(StkHeldWaits *held, uint32_t tid, const StkReading *reading)
{
	const Observation *next = &reading->observation;
	Slot *slot = find_slot(held, tid);
	Observation *whole = &slot->reading.observation;

	if (continues(slot, next)) {
		for (size_t i = 0; i < next->value_count; i++)
			slot->values[i].value += next->values[i].value;
		whole->duration_ns += next->time_ns - whole->time_ns;
		whole->time_ns = next->time_ns;
		return;
	}
	let_go(held, slot);
	if (next->value_count > MAX_HELD_VALUES) {
		stk_reading_observe(held->profile, reading);
		return;
	}
	*slot = (Slot){ .is_held = true, .reading = *reading };
	memcpy(slot->values, next->values, next->value_count * sizeof *next->values);
}

const Observation *stk_held_waits_find(const StkHeldWaits *held, uint32_t tid)
{
	const Slot *slot = find_slot(held, tid);

	return slot && slot->is_held ? &slot->reading.observation : NULL;
}

void stk_held_waits_wake(StkHeldWaits *held, uint32_t tid, StackId waker, int64_t time_ns)
{
	Slot *slot = find_slot(held, tid);

	slot->reading.observation.sample.waker = waker;
	slot->reading.observation.continuity.woken_ns = time_ns;
	let_go(held, slot);
}
