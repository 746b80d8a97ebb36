#include "agent/source/heap/books/vouching.h"

#include <math.h>

enum { TELLING_COUNT = 5 };

/* Resident memory is not quite the bytes that were asked for. */
#define GROWTH_TOLERANCE 1.25
/* The samples do not reach quite to both ends of a stack's addresses. */
#define ROOM_TOLERANCE 1.25

#define BIT(claim) (1U << (claim))
#define UNCHANGED (BIT(CLAIM_OLD) | BIT(CLAIM_YOUNG))

static Claimed add_up(const Fate *fate, unsigned claims)
{
	Claimed sum = { 0 };

	for (Claim claim = 0; claim < CLAIM_COUNT; claim++) {
		if (!(claims & BIT(claim)) || fate->vouched[claim] > 0)
			continue;
		sum.bytes += fate->claimed[claim].bytes;
		sum.variance += fate->claimed[claim].variance;
		sum.samples += fate->claimed[claim].samples;
	}
	return sum;
}

static void grant(Fate *fate, unsigned claims, double share)
{
	for (Claim claim = 0; claim < CLAIM_COUNT; claim++)
		if (claims & BIT(claim) && fate->vouched[claim] <= 0)
			fate->vouched[claim] = share;
}

static bool replaces_old_objects(const Fate *fate)
{
	return 4 * fate->replacements > fate->sampled;
}

/*
 * Some of its objects are freed, and nothing would show which. Either a window has seen a free,
 * which stands for many, or they stand for more than there is room for between their addresses.
 */
static bool hides_frees(const Fate *fate, double duty)
{
	Claimed all = add_up(fate, ~0U);
	bool lacks_room = all.bytes > ROOM_TOLERANCE * (double)(fate->end - fate->start);

	return 4 * fate->twins >= fate->printed &&
	       (4 * (double)fate->freed_late > duty * all.samples ||
	        (replaces_old_objects(fate) && lacks_room));
}

static unsigned proven_claims(const Fate *fate, double duty)
{
	double exposed = add_up(fate, ~0U).samples * duty, changed = (double)fate->changed_late;

	if (!fate_is_churn(fate) && exposed >= TELLING_COUNT &&
	    (double)fate->freed <= exposed / 10 && !fate->freed_unchanged)
		return ~0U;
	/* Windows see their share of the frees that contents show. Many more, and most do not show.
	 */
	bool contents_tell = changed >= MAX(TELLING_COUNT, add_up(fate, UNCHANGED).samples / 4) &&
	                     (double)fate->freed_unchanged <= 3 * (duty * changed + 1);

	return contents_tell ? UNCHANGED : 0;
}

static bool is_doubtful(const Fate *fate)
{
	return fate_is_churn(fate) || fate->longest_life_ns || replaces_old_objects(fate);
}

/* In the order in which they may draw on the growth. */
static const struct {
	bool is_doubtful;
	unsigned claims;
} ROUNDS[] = { { false, UNCHANGED }, { false, BIT(CLAIM_CHANGED) }, { true, BIT(CLAIM_OLD) } };

/* A stack that claims far more than there is must be freeing, and gets nothing. */
static double bytes_that_fit(const Fate *fate, size_t round, double growth)
{
	Claimed claimed = add_up(fate, ROUNDS[round].claims);
	bool fits = claimed.bytes - 2 * sqrt(claimed.variance) <= GROWTH_TOLERANCE * growth;

	return fits && is_doubtful(fate) == ROUNDS[round].is_doubtful ? claimed.bytes : 0;
}

static double share_out(GPtrArray *fates, size_t round, double growth)
{
	double wanted = 0;

	for (guint i = 0; i < fates->len; i++)
		wanted += bytes_that_fit(fates->pdata[i], round, growth);
	for (guint i = 0; i < fates->len; i++)
		if (bytes_that_fit(fates->pdata[i], round, growth) > 0)
			grant(fates->pdata[i], ROUNDS[round].claims, MIN(growth / wanted, 1));
	return growth - wanted;
}

double vouch(GPtrArray *fates, double duty, double growth)
{
	for (guint i = 0; i < fates->len; i++) {
		Fate *fate = fates->pdata[i];

		memset(fate->vouched, 0, sizeof fate->vouched);
		if (hides_frees(fate, duty))
			memset(fate->claimed, 0, sizeof fate->claimed);
		unsigned proven = proven_claims(fate, duty);

		growth -= add_up(fate, proven).bytes;
		grant(fate, proven, 1);
	}
	for (size_t round = 0; round < G_N_ELEMENTS(ROUNDS) && growth > 0; round++)
		growth = share_out(fates, round, growth);
	return MAX(growth, 0);
}
