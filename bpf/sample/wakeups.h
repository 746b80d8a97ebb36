/*
 * Decides whether a sample wakes the agent. That costs more than a whole sample, so the agent
 * mostly comes by its own timer.
 *
 * New code must have its name read while it exists. Code that only a collection or a purge frees
 * can wait a little, for more of its kind, unless the process ends. One that has run for long
 * seldom ends soon, so the wait is a small part of its age, and none in its first seconds.
 */
#pragma once

#include "bpf/sample/copy_plan.h"

enum { LONGEST_NEWS_WAIT_NS = 200000000, AGE_PER_NEWS_WAIT = 128, LEAST_AGE_NS = 2000000000 };

__u64 news_told_ns; /* when the agent was last woken for new code */
bool has_untold_news;

/* `now_ns` is by the kernel's clock, as is the start of the process, which is in its image. */
static __always_inline bool is_time_for_news(const struct walk *walk, __u64 now_ns)
{
	__u64 age_ns = now_ns - walk->sample.image, waited_ns = now_ns - news_told_ns;

	if (!walk->has_urgent_news && !walk->has_news && !has_untold_news)
		return false;
	has_untold_news = !walk->has_urgent_news && age_ns > LEAST_AGE_NS &&
	                  waited_ns < LONGEST_NEWS_WAIT_NS &&
	                  waited_ns < age_ns / AGE_PER_NEWS_WAIT;
	if (!has_untold_news)
		news_told_ns = now_ns;
	return !has_untold_news && !is_frugal;
}
