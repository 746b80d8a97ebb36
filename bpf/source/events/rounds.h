/*
 * Decides which hits of an event are sampled. Hits come in rounds. One of each round is drawn at
 * random, and weighs as much as the whole round. A round is as long as the event's period, or
 * longer while samples cost too much or the buffer fills.
 *
 * The invariant: a round's length is fixed before its first hit, and whether it is cut short does
 * not depend on the draw. So every hit has an expected weight of 1, and no total is biased.
 */
#pragma once

#include "bpf/sample/output.h"
#include "bpf/source/events/shared.h"

enum {
	/* Samples are paid for in time, which all CPUs and events earn together. */
	PRICE_OF_A_NANOSECOND = 50, /* so walks take a fiftieth of one CPU */
	LEAST_PRICE_NS = 200000,
	LEAST_PRICE_OF_COPY_NS = 500000, /* which is the agent's work */
	FREE_DEBT_NS = 1000000000,
	DEBT_A_DOUBLING_NS = 1 << 26,
	MOST_DOUBLINGS = 20,
	MOST_DEBT_NS = FREE_DEBT_NS + 1L * MOST_DOUBLINGS * DEBT_A_DOUBLING_NS,

	/* In parts of the buffer. The rest is the clock's. */
	BUFFER_PARTS = 32,
	FREE_PARTS = 4,
	TIGHT_PARTS = 16,
	MOST_PARTS = 20,

	EPOCH_SHIFT = 4, /* from jiffies, which cost less to read than a clock */
	LEAST_RECENT_ROUNDS = 4,
};

struct event_settings event_settings;
__u64 events_paid_ns[MAX_EVENTS];

static __always_inline __u64 earned_ns(__u64 now_ns)
{
	return now_ns / event_settings.count + MOST_DEBT_NS;
}

/* CPUs that pay at the same moment may lose a payment, which only costs another sample. */
static __always_inline void pay_for_sample(__u32 index, __u64 now_ns, __u64 cost_ns, bool has_copy)
{
	__u64 earned = earned_ns(now_ns), paid = events_paid_ns[index];
	__u64 least = has_copy ? LEAST_PRICE_OF_COPY_NS : LEAST_PRICE_NS;
	__u64 price = at_most(cost_ns * PRICE_OF_A_NANOSECOND, DEBT_A_DOUBLING_NS);
	__u64 debt = (paid > earned ? paid - earned : 0) + (price > least ? price : least);

	events_paid_ns[index] = earned + (debt < MOST_DEBT_NS ? debt : MOST_DEBT_NS);
}

static __always_inline __u64 used_buffer_parts(void)
{
	return bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) * BUFFER_PARTS / records_size;
}

/* Slowly at first, which is as far as most new processes take it, and then fast enough for any. */
static __always_inline __u64 doublings_for_room(void)
{
	__u64 parts = used_buffer_parts();

	if (parts > TIGHT_PARTS)
		return (TIGHT_PARTS - FREE_PARTS) / 2 + (parts - TIGHT_PARTS) * 2;
	return parts > FREE_PARTS ? (parts - FREE_PARTS) / 2 : 0;
}

static __always_inline __u64 count_doublings(__u32 index)
{
	__s64 excess_ns = events_paid_ns[index] - earned_ns(bpf_ktime_get_ns()) - FREE_DEBT_NS;
	__u64 of_debt = excess_ns > 0 ? (__u64)excess_ns / DEBT_A_DOUBLING_NS : 0;

	return at_most(of_debt + doublings_for_room(), MOST_DOUBLINGS);
}

static __always_inline void begin_round(struct event_tally *tally, __u32 index)
{
	__u64 period = event_settings.periods[index];
	__u64 wanted = period << count_doublings(index);
	/* So no sample outweighs its neighbours, and what follows a flood is seen one by one. */
	__u64 longest = (tally->hits - tally->hits_before_last_epoch) / LEAST_RECENT_ROUNDS;
	__u64 length = wanted < longest ? wanted : longest;

	tally->left = tally->length = length > period ? length : period;
	tally->chosen =
		((__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % tally->length;
}

static __always_inline void follow_epoch(struct event_tally *tally, __u32 index)
{
	__u64 epoch = bpf_jiffies64() >> EPOCH_SHIFT;

	if (epoch == tally->epoch)
		return;
	tally->hits_before_last_epoch =
		epoch == tally->epoch + 1 ? tally->hits_before_epoch : tally->hits;
	tally->hits_before_epoch = tally->hits;
	tally->epoch = epoch;
	if (tally->length > event_settings.periods[index])
		tally->left = 0;
}

/* Counts a hit in a target. True if it is the one to stand for `tally->length` of them. */
static __always_inline bool is_drawn(struct event_tally *tally, __u32 index)
{
	follow_epoch(tally, index);
	if (!tally->left)
		begin_round(tally, index);
	tally->hits++;
	tally->thinned += tally->length > event_settings.periods[index];
	return --tally->left == tally->chosen;
}
