/* What the programs for --event and the agent share. */
#pragma once

#include <linux/types.h>

enum { MAX_EVENTS = 8 };

/* One event on one CPU. A hit is one run of its program. */
struct event_tally {
	__u64 host_hits; /* in any task */
	__u64 hits;      /* in targets */
	__u64 thinned;   /* of those, in rounds that were longer than the period */
	__u64 samples;
	__u64 unsent; /* the weight of those that found no walk, or no room in the buffer */
	__u64 busy_ns;
	__u64 weight; /* of the sample that is being taken */

	/* See rounds.h. */
	__u64 length;
	__u64 left;
	__u64 chosen;
	__u64 epoch;
	__u64 hits_before_epoch;
	__u64 hits_before_last_epoch;
	__u64 unused[3]; /* so that no two CPUs share a cache line */
};

struct event_settings {
	__u64 count;
	__u64 has_ended;
	__u64 periods[MAX_EVENTS]; /* in hits */
	__u64 counters; /* a bit for each event whose hit stands for the kernel's period */
};
