#include "agent/runtime/go/survival.h"

#include <math.h>

/* With few new objects, the bucket's whole life counts as so many more. */
#define WEIGHT_OF_PAST 2.0
#define DEVIATIONS 2.5

/* How many of a cycle's objects came during marking, and by how much chance can make that more. */
typedef struct {
	double count;
	double slack;
} Spared;

static void take_collection(GoSurvival *survival, uint64_t allocated, uint64_t freed, Spared spared)
{
	if (freed > allocated || allocated < survival->allocated || freed < survival->freed)
		return;
	double kept = (double)(allocated - freed);
	double judged = MAX((double)allocated - MIN(spared.count, kept), survival->judged);
	double survivors = MAX(kept - ((double)allocated - judged), 0);

	if (freed && survivors < spared.slack)
		survivors = 0;
	double past_share = judged > 0 ? survivors / judged : 0;
	double share = (survivors - survival->survivors + WEIGHT_OF_PAST * past_share) /
	               (judged - survival->judged + WEIGHT_OF_PAST);

	*survival = (GoSurvival){ allocated, freed, judged, (float)survivors,
		                  (float)CLAMP(share, 0, 1) };
}

static bool has_taken(const GoSurvival *survival, uint64_t allocated, uint64_t freed)
{
	return allocated == survival->allocated && freed == survival->freed;
}

void go_survival_update(GoSurvival *survival, const GoCounts *counts, double in_marking)
{
	double count = in_marking * counts->last_allocated;
	Spared spared = { count, DEVIATIONS * sqrt(count) };
	uint64_t allocated = counts->allocated, freed = counts->freed;

	/* If the collection before the last was missed, its cycle is taken to have been alike. */
	if (!has_taken(survival, allocated, freed))
		take_collection(survival, allocated, freed, spared);
	if (!counts->is_swept)
		return;
	allocated += counts->last_allocated;
	freed += counts->last_freed;
	/* A cycle that adds nothing still judges those that were spared. */
	if (!has_taken(survival, allocated, freed) ||
	    (!counts->last_allocated && survival->judged < (double)allocated))
		take_collection(survival, allocated, freed, spared);
}
