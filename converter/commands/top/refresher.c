#include "converter/commands/top/refresher.h"

#include "common/base/clock.h"
#include "converter/symbols/kept_names.h"

/* The agent writes a block every 0.8 s, so an interval is met to within half of that. */
#define SLACK_NS (400 * NS_PER_MS)

enum { REST_PER_WORK = 20 }; /* readings take about this fraction of a CPU at most */

void refresher_init(Refresher *refresher, const ProfileOptions *options, int64_t keep_ns,
                    int64_t interval_ns)
{
	*refresher = (Refresher){ .options = *options, .interval_ns = interval_ns };
	refresher->options.symbols.kept = kept_names_new();
	history_init(&refresher->history, keep_ns);
}

void refresher_clear(Refresher *refresher)
{
	kept_names_free(refresher->options.symbols.kept);
	history_clear(&refresher->history);
}

int64_t refresher_due_ns(const Refresher *refresher)
{
	const History *history = &refresher->history;
	/* It is negative when the host's clock is set back. */
	int64_t new_ns = history->end_ns - (refresher->read_until_ns ?: history->first_end_ns);

	if (new_ns >= 0 && new_ns < MAX(refresher->interval_ns - SLACK_NS, SLACK_NS))
		return INT64_MAX;
	return refresher->rested_ns;
}

Reading *refresher_read(Refresher *refresher, int64_t last_ns, GError **error)
{
	int64_t before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	Reading *reading = reading_new(&refresher->history, last_ns, &refresher->options, error);
	int64_t cost_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns;

	/* One costly reading, such as the first to meet a large module, delays nothing. */
	refresher->rested_ns = monotonic_ns() + REST_PER_WORK * MIN(cost_ns, refresher->cost_ns);
	refresher->cost_ns = cost_ns;
	refresher->read_until_ns = refresher->history.end_ns;
	return reading;
}
