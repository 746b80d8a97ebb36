/* Chooses the rows that stay apart when a timeline's others are merged: those of spikes and stalls.
 */
#pragma once

#include "converter/profile/pulse.h"
#include "converter/profile/timeline_row.h"

typedef struct {
	/* No merged row has a part after this time, or in one of the episodes. */
	int64_t merged_until_ns;
	GArray *episodes; /* of Episode */
} Sparing;

/* It goes before any spike. Where rows have been merged, it comes too late. */
void sparing_add_stall(Sparing *sparing, int64_t start_ns, int64_t end_ns);

/* Before a merge: sets `is_spared` in at most `most` of the TimelineRows, and joins the episodes.
 */
void sparing_choose_rows(Sparing *sparing, const Pulse *pulse, GArray *rows, size_t most);
