/* Counts how stacks end. A Quality's totals are always the sums of its judged tallies. */
#include <string.h>

#include "converter/profile/end_tally.h"
#include "converter/profile/quality.h"

/* Past this, more entries would tell a reader nothing new. Counts stay exact. */
enum { MAX_TRUNCATIONS = 4096 };

static void add_truncation(GArray *truncations, const Truncation *cut)
{
	for (guint i = 0; i < truncations->len; i++) {
		Truncation *known = &g_array_index(truncations, Truncation, i);

		if (known->end == cut->end && known->module == cut->module &&
		    known->why == cut->why) {
			known->samples += cut->samples;
			return;
		}
	}
	if (truncations->len < MAX_TRUNCATIONS)
		g_array_append_vals(truncations, cut, 1);
}

static void add_to_totals(Quality *quality, const EndTally *tally)
{
	if (tally->metric != quality->judged && tally->kind != TALLY_WAIT_NS)
		return;
	if (tally->kind == TALLY_WAIT_NS) {
		quality->wait_ends_ns[tally->end] += (double)tally->amount;
	} else if (tally->kind == TALLY_UNWOUND_IN_KERNEL) {
		quality->unwound_in_kernel += tally->amount;
	} else if (tally->kind == TALLY_MARKED) {
		quality->marked += tally->amount;
	} else if (tally->kind == TALLY_UNMARKED) {
		quality->unmarked += tally->amount;
	} else {
		quality->stack_ends[tally->end] += tally->amount;
		if (tally->end >= STACK_TOO_DEEP)
			add_truncation(quality->truncations,
			               &(Truncation){ tally->end, tally->module, tally->amount,
			                              tally->why });
	}
}

static void count(Quality *quality, EndTally tally)
{
	add_to_totals(quality, &tally);
	tally.sample = quality->observed;
	if (tally.sample >= quality->last_tallies->len)
		g_array_set_size(quality->last_tallies, tally.sample + 1);

	uint32_t *last = &g_array_index(quality->last_tallies, uint32_t, tally.sample);
	for (uint32_t at = *last; at;) {
		EndTally *known = &g_array_index(quality->tallies, EndTally, at - 1);

		if (known->kind == tally.kind && known->metric == tally.metric &&
		    known->end == tally.end && known->module == tally.module &&
		    known->why == tally.why) {
			known->amount += tally.amount;
			return;
		}
		at = known->previous;
	}
	tally.previous = *last;
	*last = g_array_append_val(quality->tallies, tally)->len;
}

void quality_count_stack(Quality *quality, StackEnd end, uint32_t last_module, uint64_t samples)
{
	quality_count_truncation(quality, &(Truncation){ end, last_module, samples, NULL });
}

void quality_count_truncation(Quality *quality, const Truncation *cut)
{
	quality_count_walk(quality, 0, cut, false);
}

void quality_count_wait(Quality *quality, StackEnd end, uint64_t ns)
{
	count(quality, (EndTally){ .kind = TALLY_WAIT_NS, .end = end, .amount = ns });
}

void quality_count_walk(Quality *quality, uint32_t metric, const Truncation *walk,
                        bool was_in_kernel)
{
	count(quality, (EndTally){ .kind = TALLY_SAMPLES,
	                           .metric = metric,
	                           .end = walk->end,
	                           .module = walk->module,
	                           .why = walk->why,
	                           .amount = walk->samples });
	if (was_in_kernel && walk->end != STACK_NO_USER_PART)
		count(quality, (EndTally){ .kind = TALLY_UNWOUND_IN_KERNEL,
		                           .metric = metric,
		                           .amount = walk->samples });
}

void quality_count_mark(Quality *quality, uint32_t sample, bool is_marked, uint64_t samples)
{
	quality->observed = sample;
	count(quality,
	      (EndTally){ .kind = is_marked ? TALLY_MARKED : TALLY_UNMARKED, .amount = samples });
}

static void add_up_again(Quality *quality)
{
	memset(quality->stack_ends, 0, sizeof quality->stack_ends);
	memset(quality->wait_ends_ns, 0, sizeof quality->wait_ends_ns);
	quality->unwound_in_kernel = quality->marked = quality->unmarked = 0;
	g_array_set_size(quality->truncations, 0);
	for (guint i = 0; i < quality->tallies->len; i++)
		add_to_totals(quality, &g_array_index(quality->tallies, EndTally, i));
}

void quality_judge(Quality *quality, uint32_t metric)
{
	quality->judged = metric;
	add_up_again(quality);
}

/* Samples that become one keep their tallies apart, and later counts start new lists. */
void quality_renumber(Quality *quality, const uint32_t *new_ids)
{
	GArray *tallies = quality->tallies;
	guint kept = 0;

	for (guint i = 0; i < tallies->len; i++) {
		EndTally tally = g_array_index(tallies, EndTally, i);

		tally.sample = new_ids[tally.sample];
		if (tally.sample)
			g_array_index(tallies, EndTally, kept++) = tally;
	}
	quality->observed = 0;
	g_array_set_size(quality->last_tallies, 0);
	if (kept < tallies->len) {
		g_array_set_size(tallies, kept);
		add_up_again(quality);
	}
}

bool *quality_counted_samples(const Quality *quality, uint32_t sample_count)
{
	bool *is_counted = g_new0(bool, sample_count + 1);

	for (guint i = 0; i < quality->tallies->len; i++)
		is_counted[g_array_index(quality->tallies, EndTally, i).sample] = true;
	return is_counted;
}

int64_t *quality_samples_of(const Quality *quality, uint32_t metric, uint32_t sample_count)
{
	int64_t *counts = g_new0(int64_t, sample_count + 1);

	for (guint i = 0; i < quality->tallies->len; i++) {
		const EndTally *tally = &g_array_index(quality->tallies, EndTally, i);

		if (tally->kind == TALLY_SAMPLES && tally->metric == metric)
			counts[tally->sample] += (int64_t)tally->amount;
	}
	return counts;
}

static MetricStacks *stacks_of(GArray *all, uint32_t metric)
{
	for (guint i = 0; i < all->len; i++)
		if (g_array_index(all, MetricStacks, i).metric == metric)
			return &g_array_index(all, MetricStacks, i);
	g_array_append_vals(all, &(MetricStacks){ .metric = metric }, 1);
	return &g_array_index(all, MetricStacks, all->len - 1);
}

GArray *quality_unjudged_stacks(const Quality *quality)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(MetricStacks));

	for (guint i = 0; i < quality->tallies->len; i++) {
		const EndTally *tally = &g_array_index(quality->tallies, EndTally, i);

		if (tally->kind != TALLY_SAMPLES || tally->metric == quality->judged ||
		    tally->end == STACK_NO_USER_PART)
			continue;
		MetricStacks *sum = stacks_of(all, tally->metric);
		sum->stacks += tally->amount;
		sum->truncated += tally->end >= STACK_TOO_DEEP ? tally->amount : 0;
	}
	return all;
}

uint64_t quality_user_stacks(const Quality *quality)
{
	uint64_t total = 0;

	for (StackEnd end = 0; end < STACK_END_COUNT; end++)
		if (end != STACK_NO_USER_PART)
			total += quality->stack_ends[end];
	return total;
}
