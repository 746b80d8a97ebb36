#include "agent/source/runtime_heap/cohorts.h"

#include <math.h>

/* Of an object. Less is what rounding has left. */
#define LEAST_OBJECTS 1e-3

void cohorts_clear(Cohorts *cohorts)
{
	g_clear_pointer(&cohorts->list, g_free);
}

static void insert(Cohorts *cohorts, size_t at, Cohort cohort)
{
	cohorts->list = g_renew(Cohort, cohorts->list, cohorts->count + 1);
	memmove(&cohorts->list[at + 1], &cohorts->list[at],
	        (cohorts->count++ - at) * sizeof cohort);
	cohorts->list[at] = cohort;
}

/* Makes survivors of the oldest objects that were yet to be judged, or of a share of them. */
static void judge(Cohorts *cohorts, double objects, double share)
{
	while (objects > LEAST_OBJECTS && cohorts->judged_count < cohorts->count) {
		size_t at = cohorts->judged_count++;
		Cohort whole = cohorts->list[at];
		double taken = MIN(objects, whole.objects);

		cohorts->list[at].objects = taken * share;
		if (taken < whole.objects)
			insert(cohorts, at + 1, (Cohort){ whole.born_ns, whole.objects - taken });
		objects -= taken;
	}
}

static double count_survivors(const Cohorts *cohorts)
{
	double sum = 0;

	for (size_t i = 0; i < cohorts->judged_count; i++)
		sum += cohorts->list[i].objects;
	return sum;
}

/* More than the newly judged can explain were there before, and had been taken for garbage. */
static void settle_survivors(Cohorts *cohorts, double survivors)
{
	double excess = count_survivors(cohorts) - survivors;

	for (size_t i = cohorts->judged_count; excess > 0 && i-- > 0;) {
		double freed = MIN(excess, cohorts->list[i].objects);

		cohorts->list[i].objects -= freed;
		excess -= freed;
	}
	if (excess < -LEAST_OBJECTS) {
		insert(cohorts, 0, (Cohort){ cohorts->first_ns, -excess });
		cohorts->judged_count++;
	}
}

static void drop_empty(Cohorts *cohorts)
{
	size_t kept = 0, judged = 0;

	for (size_t i = 0; i < cohorts->count; i++) {
		if (cohorts->list[i].objects < LEAST_OBJECTS)
			continue;
		judged += i < cohorts->judged_count;
		cohorts->list[kept++] = cohorts->list[i];
	}
	if (kept < cohorts->count)
		cohorts->list = g_renew(Cohort, cohorts->list, kept);
	cohorts->count = kept;
	cohorts->judged_count = judged;
}

/* How far a join of this one with the next moves their objects. What came before stays apart. */
static double cost_of_joining(const Cohorts *cohorts, size_t index)
{
	const Cohort *older = &cohorts->list[index], *newer = older + 1;

	if (index + 1 == cohorts->judged_count || (!older->born_ns && newer->born_ns))
		return INFINITY;
	return fabs((double)(newer->born_ns - older->born_ns)) *
	       MIN(older->objects, newer->objects);
}

static bool join_nearest(Cohorts *cohorts)
{
	double least = INFINITY;
	Cohort *older = NULL;

	for (size_t i = 0; i + 1 < cohorts->count; i++) {
		if (cost_of_joining(cohorts, i) < least) {
			least = cost_of_joining(cohorts, i);
			older = &cohorts->list[i];
		}
	}
	if (!older)
		return false;
	Cohort *newer = older + 1;

	newer->objects += older->objects;
	newer->born_ns -= (int64_t)((double)(newer->born_ns - older->born_ns) * older->objects /
	                            newer->objects);
	older->objects = 0;
	drop_empty(cohorts);
	return true;
}

void cohorts_update(Cohorts *cohorts, const HeapSite *site, int64_t born_ns, size_t most)
{
	double judged = site->judged - cohorts->judged;
	double growth = site->survivors - count_survivors(cohorts);

	if (cohorts->allocated <= 0)
		cohorts->first_ns = born_ns;
	if (site->allocated > cohorts->allocated)
		insert(cohorts, cohorts->count,
		       (Cohort){ born_ns, site->allocated - cohorts->allocated });
	if (judged > 0)
		judge(cohorts, judged, CLAMP(growth / judged, 0, 1));
	settle_survivors(cohorts, site->survivors);
	drop_empty(cohorts);
	while (cohorts->count > most && join_nearest(cohorts))
		continue;
	cohorts->allocated = site->allocated;
	cohorts->judged = MAX(cohorts->judged, site->judged);
	cohorts->share = (float)site->share;
}

double cohorts_in_use(const Cohorts *cohorts)
{
	double sum = 0;

	for (size_t i = 0; i < cohorts->count; i++)
		sum += cohorts_in_use_at(cohorts, i);
	return sum;
}
