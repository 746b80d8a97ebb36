#include "agent/runtime/beam/census.h"

#include "common/base/clock.h"

enum {
	MAX_KINDS =
		192, /* and then one for the rest that have run lately, and one for the others */
	SETTLING_SECONDS = 60,
	KEY_STILL = 0,
	KEY_MOVED = 1,
	KEY_UNSEEN = 2,
	KEY_STARTED = 3,
};

typedef struct {
	BeamKind *from;
	guint index;
	BeamKind *to;
} Transfer;

static void kind_free(void *pointer)
{
	BeamKind *kind = pointer;

	g_array_unref(kind->members);
	g_free(kind);
}

static BeamKind *get_kind(BeamCensus *census, uint64_t key, bool has_moved)
{
	BeamKind *kind = g_hash_table_lookup(census->by_key, (void *)key);

	if (!kind && census->kinds->len >= MAX_KINDS) {
		key = has_moved ? KEY_MOVED : KEY_STILL;
		kind = g_hash_table_lookup(census->by_key, (void *)key);
	}
	if (kind)
		return kind;
	kind = g_new(BeamKind, 1);
	*kind = (BeamKind){ key, g_array_new(FALSE, FALSE, sizeof(BeamMember)),
		            .has_moved = has_moved };
	g_hash_table_insert(census->by_key, (void *)key, kind);
	g_ptr_array_add(census->kinds, kind);
	return kind;
}

void beam_census_init(BeamCensus *census)
{
	*census = (BeamCensus){ .kinds = g_ptr_array_new_with_free_func(kind_free),
		                .by_key = g_hash_table_new(NULL, NULL),
		                .moves = g_array_new(FALSE, FALSE, sizeof(Transfer)) };
	census->unseen = get_kind(census, KEY_UNSEEN, false);
	census->started = get_kind(census, KEY_STARTED, true);
}

void beam_census_clear(BeamCensus *census)
{
	g_ptr_array_unref(census->kinds);
	g_hash_table_unref(census->by_key);
	g_array_unref(census->moves);
}

void beam_census_add(BeamCensus *census, BeamKind *kind, uint32_t slot)
{
	g_array_append_val(kind->members, ((BeamMember){ .slot = slot }));
	census->count++;
}

/* Where a process will resume and how deep its stack is nearly tell its whole stack. */
static uint64_t key_of(const BeamGlance *glance, bool has_moved)
{
	uint64_t key = mix_hash(KEY_STARTED + 1 + has_moved, glance->registration ? 8 : 0);

	if (!glance->pid || glance->state != TASK_SLEEP)
		return key;
	return mix_hash(mix_hash(key, glance->resume), glance->stack.end - glance->stack.start);
}

static BeamKind *choose_kind(BeamCensus *census, BeamKind *kind, BeamMember *member,
                             const BeamGlance *glance, uint16_t now_s)
{
	bool has_run = kind == census->started ||
	               (kind != census->unseen && member->digest != (uint16_t)glance->digest);

	member->digest = glance->digest;
	if (has_run)
		member->moved_s = now_s;
	bool has_moved = has_run || (kind->has_moved &&
	                             (uint16_t)(now_s - member->moved_s) < SETTLING_SECONDS);
	BeamKind *next = get_kind(census, key_of(glance, has_moved), has_moved);

	/* One that comes and goes stays with the rarest kind that it has been seen in. */
	if (has_moved && kind->has_moved && kind != census->started &&
	    next->members->len + 1 >= kind->members->len / 2)
		return kind;
	return next;
}

BeamKind *beam_census_judge(BeamCensus *census, BeamKind *kind, guint index,
                            const BeamGlance *glance, int64_t now_ns)
{
	Transfer move = { kind, index, NULL };

	if (!glance->is_empty)
		move.to =
			choose_kind(census, kind, &g_array_index(kind->members, BeamMember, index),
		                    glance, now_ns / NS_PER_SECOND);
	if (move.to != kind)
		g_array_append_val(census->moves, move);
	return move.to;
}

void beam_census_settle(BeamCensus *census)
{
	const Transfer *moves = (const Transfer *)census->moves->data;

	for (guint i = 0; i < census->moves->len; i++) {
		BeamMember member =
			g_array_index(moves[i].from->members, BeamMember, moves[i].index);

		if (moves[i].to)
			g_array_append_val(moves[i].to->members, member);
		else
			census->count--;
	}
	for (guint i = census->moves->len; i--;)
		g_array_remove_index_fast(moves[i].from->members, moves[i].index);
	g_array_set_size(census->moves, 0);
}

static int compare_sizes(const void *left, const void *right)
{
	guint a = (*(BeamKind *const *)left)->members->len;
	guint b = (*(BeamKind *const *)right)->members->len;

	return (a > b) - (a < b);
}

void beam_census_tidy(BeamCensus *census)
{
	for (guint i = census->kinds->len; i--;) {
		BeamKind *kind = census->kinds->pdata[i];

		if (kind->members->len)
			continue;
		if (kind == census->unseen || kind == census->started) {
			/* An array never shrinks. */
			g_free(g_array_steal(kind->members, NULL));
		} else {
			g_hash_table_remove(census->by_key, (void *)kind->key);
			g_ptr_array_remove_index_fast(census->kinds, i);
		}
	}
	g_ptr_array_sort(census->kinds, compare_sizes);
}
