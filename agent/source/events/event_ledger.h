/* Keeps one event's total right, and tells the user what its samples do not show. */
#pragma once

#include "agent/source/events/hookup.h"
#include "agent/source/source.h"

typedef struct {
	const Event *event;
	SampleKind kind;
	uint64_t written;       /* these four are weights */
	uint64_t in_interrupts; /* of that */
	uint64_t unplaced;      /* in processes whose mappings were unknown */
	uint64_t made_up;       /* for those and the unsent, with no stack */
	uint64_t throttled_blocks;
	uint64_t host_hits; /* when it was last settled */
	int64_t settled_ns;
} EventLedger;

void event_ledger_write(EventLedger *ledger, const SourceHost *host, SampleToWrite *sample);

/* At the end of each block. `sum` is over all CPUs. */
void event_ledger_settle(EventLedger *ledger, const SourceHost *host, const struct event_tally *sum,
                         const HookupFacts *facts, int64_t now_ns);

/* At the end of the last. */
void event_ledger_close(const EventLedger *ledger, const SourceHost *host,
                        const struct event_tally *sum, const HookupFacts *facts);
