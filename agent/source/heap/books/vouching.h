/*
 * Decides which sampled objects are reported as in use, when frees have gone unseen.
 *
 * Each of them has an address that its allocator still has in use. The doubt is whether it was
 * freed and another object has taken its place. So a stack's objects count only with more evidence:
 *
 *   - Windows would have seen several of them freed by now, and have seen next to none.
 *   - Or those that were replaced have shown it in their contents, and these are unchanged.
 *   - Or the process has grown by as much as they stand for. Each byte of growth vouches once,
 *     first for the stacks that have given no cause for doubt, and then for the oldest of the rest.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
	CLAIM_OLD,     /* unchanged, and twice as old as any of its stack's when found freed */
	CLAIM_YOUNG,   /* unchanged */
	CLAIM_CHANGED, /* in its contents, since its window */
	CLAIM_COUNT,
} Claim;

typedef struct {
	double bytes;
	double variance;
	double samples;
} Claimed;

/* What has become of the sampled objects of one stack. */
typedef struct {
	uint64_t origin; /* first, for the table */
	unsigned users;
	uint64_t sampled;
	uint64_t replacements; /* took the place of an old object */
	uint64_t printed;
	uint64_t twins; /* of those, with the same print as the one before */
	uint64_t last_print;
	uint64_t freed;
	uint64_t freed_late;      /* as a later window than their own saw */
	uint64_t freed_unchanged; /* of those, after a look had found nothing amiss */
	uint64_t changed_late;    /* likewise after such a look */
	int64_t longest_life_ns;  /* of the freed */

	Claimed claimed[CLAIM_COUNT];
	uint64_t start; /* of the addresses that have all of those */
	uint64_t end;
	double vouched[CLAIM_COUNT]; /* the share of each that is reported */
} Fate;

/* Most of its objects are freed. */
static inline bool fate_is_churn(const Fate *fate)
{
	return 2 * fate->freed > fate->sampled;
}

/*
 * Sets `vouched` in each Fate. `duty` is the share of frees that windows see. Gives the growth that
 * is left.
 */
double vouch(GPtrArray *fates, double duty, double growth);
