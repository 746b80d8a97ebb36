#include "converter/profile/sparing.h"

#include "common/base/clock.h"

/* A spike or a stall is known only some time after it began, so the newest rows wait. */
#define FRESH_NS (10 * NS_PER_SECOND)

enum { MOST_EPISODES = 2000, EPISODES_IN_BUDGET = 8 };

/* Far above a spike's, which is a number of samples. */
#define STALL_WEIGHT 1e12

static Episode *episode_at(const GArray *episodes, guint index)
{
	return &g_array_index(episodes, Episode, index);
}

/* The index of the first episode that the row touches, or the number of episodes. */
static guint find_episode(const GArray *episodes, TimelineRow row)
{
	guint index = episodes_find(episodes, row.start_ns);

	return index < episodes->len && episode_at(episodes, index)->start_ns <= row.end_ns
	               ? index
	               : episodes->len;
}

void sparing_add_stall(Sparing *sparing, int64_t start_ns, int64_t end_ns)
{
	Episode episode = { start_ns, end_ns, STALL_WEIGHT + (double)(end_ns - start_ns) };

	if (start_ns > sparing->merged_until_ns)
		g_array_append_val(sparing->episodes, episode);
}

static void add_spikes(Sparing *sparing, const Pulse *pulse)
{
	GArray *spared = sparing->episodes;
	guint known = spared->len;

	pulse_find_spikes(pulse, sparing->merged_until_ns, spared);
	for (guint i = known; i < spared->len; i++)
		episode_at(spared, i)->start_ns =
			MAX(episode_at(spared, i)->start_ns, sparing->merged_until_ns + 1);
	episodes_join(spared);
}

/* Keeps the heaviest, as far as there is room for their rows. */
static void drop_episodes(GArray *spared, const GArray *rows, size_t most_rows)
{
	g_autoptr(GArray) by_time = g_array_copy(spared);
	g_autofree size_t *costs = g_new0(size_t, spared->len + 1);
	size_t spent = 0;
	guint count = 0;

	for (guint i = 0; i < rows->len; i++) {
		TimelineRow row = g_array_index(rows, TimelineRow, i);

		costs[find_episode(by_time, row)] += !row.is_merged;
	}
	g_array_sort(spared, episode_compare_weights);
	for (guint i = 0; i < spared->len && count < MOST_EPISODES; i++) {
		size_t cost = costs[episodes_find(by_time, episode_at(spared, i)->start_ns)];

		if (cost > most_rows / EPISODES_IN_BUDGET || spent + cost > most_rows)
			continue;
		spent += cost;
		*episode_at(spared, count++) = *episode_at(spared, i);
	}
	g_array_set_size(spared, count);
	episodes_join(spared);
}

void sparing_choose_rows(Sparing *sparing, const Pulse *pulse, GArray *rows, size_t most)
{
	int64_t fresh_ns = g_array_index(rows, TimelineRow, rows->len - 1).end_ns - FRESH_NS;
	size_t fresh_left = most / 4, others_left = most - fresh_left;

	add_spikes(sparing, pulse);
	drop_episodes(sparing->episodes, rows, others_left - others_left / 8);
	for (guint i = rows->len; i-- > 0;) {
		TimelineRow *row = &g_array_index(rows, TimelineRow, i);

		if (row->is_merged)
			continue;
		/* A long row counted for one episode only, and that one may be gone. */
		if (!others_left)
			g_array_set_size(sparing->episodes, 0);
		row->is_spared = true;
		if (find_episode(sparing->episodes, *row) < sparing->episodes->len) {
			others_left--;
		} else if (row->end_ns > fresh_ns && fresh_left) {
			fresh_left--;
		} else {
			row->is_spared = false;
			sparing->merged_until_ns = MAX(sparing->merged_until_ns, row->end_ns);
		}
	}
}
