/* Makes readings of a growing trace, as often as is wanted and as their cost allows. */
#pragma once

#include "converter/commands/top/reading.h"

typedef struct {
	History history;
	ProfileOptions options; /* a shallow copy, with names that are kept */
	int64_t interval_ns;
	int64_t read_until_ns; /* the history's end at the last reading */
	int64_t rested_ns;     /* monotonic: the earliest time for the next */
	int64_t cost_ns;       /* the CPU time of the last */
} Refresher;

void refresher_init(Refresher *refresher, const ProfileOptions *options, int64_t keep_ns,
                    int64_t interval_ns);
void refresher_clear(Refresher *refresher);

/* Monotonic. INT64_MAX until the history has grown enough. */
int64_t refresher_due_ns(const Refresher *refresher);

Reading *refresher_read(Refresher *refresher, int64_t last_ns, GError **error);
