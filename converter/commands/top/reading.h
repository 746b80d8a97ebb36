/* What one refresh knows: the ranking of a target's last seconds, and how far to trust it. */
#pragma once

#include "converter/commands/shared/profile_options.h"
#include "converter/commands/top/history.h"
#include "converter/commands/top/ranking.h"

typedef struct {
	int64_t end_ns; /* Unix time */
	uint64_t lost;

	/* All NULL if there is nothing to show, and then `absence` says why. */
	Profile *profile;
	Ranking *ranking;
	char **faults;
	GError *absence;
} Reading;

/* `options` are checked. Their range of time is replaced. */
Reading *reading_new(const History *history, int64_t last_ns, const ProfileOptions *options,
                     GError **error);
void reading_free(Reading *reading);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reading, reading_free)

/* A new printable line: the time, the amount, and what was truncated or lost. */
char *reading_describe(const Reading *reading);
