/* One line on stderr that says what is going on. It is shown only on a terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	bool enabled;
	bool visible;
	int64_t shown_ns;
} Progress;

void progress_init(Progress *progress);

/* Erases the line. It can be shown again afterwards. */
void progress_clear(Progress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)

/* Whether the line is old enough to be worth replacing. For callers in a loop. */
bool progress_is_due(const Progress *progress);

void progress_show(Progress *progress, const char *format, ...) G_GNUC_PRINTF(2, 3);
