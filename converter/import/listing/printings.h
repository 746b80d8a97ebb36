/*
 * The values of one map, which a script may print many times. If it clears the map each time, the
 * printings add up; if not, each holds those before it. Nothing says which, nor where a printing
 * ends. But each is sorted by value, and running totals do not fall.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether an entry begins a printing, as far as the text around it tells. */
typedef enum { BEGINS_NEVER, BEGINS_PERHAPS, BEGINS_SURELY } Beginning;

typedef struct {
	const char *key;
	int64_t value;
	int64_t rank; /* what the tracer sorts by */
	Beginning beginning;
} PrintedEntry;

typedef struct {
	const char *key;
	int64_t value;
	bool has_overflowed;
} SettledEntry;

typedef struct {
	GArray *entries;    /* of SettledEntry, one for each key. The caller frees it */
	uint64_t printings; /* 1 if no key is in two */
	bool is_running;    /* they were running totals, so only the last counts */
} Settled;

typedef struct Printings Printings;

Printings *printings_new(void);
void printings_free(Printings *printings);

void printings_add(Printings *printings, const PrintedEntry *entry);

/* Call it once. The keys live as long as `printings`. */
Settled printings_settle(Printings *printings);
