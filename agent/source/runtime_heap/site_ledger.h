/* Turns the readings of one runtime's heap into allocations and inventories. */
#pragma once

#include "agent/source/kept_sample.h"
#include "agent/source/source.h"

typedef struct SiteLedger SiteLedger;

/*
 * It takes over the reader. `who` has no stack, and must outlive it. Unless the program has begun
 * during the recording, what the first reading finds counts as from before.
 */
SiteLedger *site_ledger_new(const SourceHost *host, HeapReader *reader, const KeptSample *who,
                            bool is_fresh);
void site_ledger_free(SiteLedger *ledger);

typedef struct {
	const Process *process;
	int64_t time_ns;   /* of what is found */
	int64_t until_ns;  /* the next visit goes on where this one stops */
	size_t heap_count; /* that share the memory */
} SiteVisit;

/* Writes the allocations since the last reading. */
HeapProgress site_ledger_read(SiteLedger *ledger, const SiteVisit *visit);

/* As inventory_write(). The process may be gone. */
int64_t site_ledger_write_inventory(SiteLedger *ledger, int64_t now_ns);

/* For a process that has begun another program. */
void site_ledger_release_all(SiteLedger *ledger);

/* Writes the last one, and the reader's last advice. */
void site_ledger_finish(SiteLedger *ledger, int64_t now_ns);
