/*
 * Keeps one watch's records in their order until their window has closed, since only then is it
 * known what each stands for. They then go to the trace and the ledger.
 */
#pragma once

#include "agent/source/heap/books/ledger.h"
#include "agent/source/heap/windows/keeper.h"

typedef struct {
	Books *books;
	Keeper *keeper;
	TraceWriter *writer;
} JournalHost;

typedef struct {
	const JournalHost *host;
	Watch *watch; /* NULL until there is something to probe */
	Ledger *ledger;
	GArray *entries;
} Journal;

Journal journal_new(const JournalHost *host);
void journal_clear(Journal *journal);

/* It takes over the slot, which has been claimed. */
void journal_add_allocation(Journal *journal, uint32_t slot, const SampleToWrite *sample);
void journal_add_unmapping(Journal *journal, const struct heap_unmapping *unmapping);

/* Passes on those that it can. */
void journal_post(Journal *journal);
