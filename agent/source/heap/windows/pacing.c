#include "agent/source/heap/windows/pacing.h"

#include <glib.h>

#include "bpf/source/heap/shared.h"
#include "common/base/clock.h"

#define FIRST_CREDIT_NS (10.0 * NS_PER_MS)
#define LAUNCH_CREDIT_NS (60.0 * NS_PER_MS)
#define SAVINGS_NS (1.0 * NS_PER_SECOND) /* as the time over which they gather */

/* A window holds up a busy thread for about this long. */
#define LEAST_WINDOW_COST_NS (2.5 * NS_PER_MS)
#define LEAST_PERIOD_NS (40.0 * NS_PER_MS)
#define LEAST_SPAN_NS (50.0 * NS_PER_US)
#define AGENT_SHARE 0.03

#define FADING 0.875
#define MARGIN_FOR_ENDLESS 1.2

enum { RIVALS_AT_FULL_SHARE = 4, CUT_AT_TIMES_COST = 3, WINDOWS_TO_REPAY = 8 };
enum { LEAST_INTERVAL = 64, DENSE_COST_PER_WORK = 3, TELLING_WINDOWS = 4 };

Pacing pacing_new(double share, double least_share, bool is_launched)
{
	double advance_ns = is_launched ? LAUNCH_CREDIT_NS : FIRST_CREDIT_NS;

	return (Pacing){ share,      least_share,           advance_ns,
		         advance_ns, .income = least_share, .cpus = 1 };
}

void pacing_settle(Pacing *pacing, int64_t time_ns, int64_t cpu_ns, int64_t cost_ns,
                   unsigned rivals)
{
	double least = pacing->least_share / MAX((double)rivals / RIVALS_AT_FULL_SHARE, 1);
	double cpus = (double)MAX(cpu_ns - cost_ns, 0) / (double)time_ns;
	double income = MAX(pacing->share * cpus, least);
	double weight = MIN((double)time_ns / (SAVINGS_NS / 2), 1);

	/* It rises at once, or a target that has just become busy would go unseen for long. */
	pacing->income = MAX(pacing->income + weight * (income - pacing->income),
	                     time_ns > LEAST_PERIOD_NS ? income : 0);
	pacing->cpus += weight * (cpus - pacing->cpus);
	pacing->credit_ns = MIN(pacing->credit_ns + income * (double)time_ns - (double)cost_ns,
	                        MAX(pacing->income * SAVINGS_NS, pacing->advance_ns));
}

void pacing_learn(Pacing *pacing, const WindowOutcome *outcome)
{
	double memory = outcome->was_cut ? 0 : FADING, news = pacing->agent_ns > 0 ? 1 - FADING : 1;

	pacing->was_cut = outcome->was_cut;
	pacing->cost_ns = memory * pacing->cost_ns + (double)outcome->cost_ns;
	pacing->seen_ns = memory * pacing->seen_ns + (double)MAX(outcome->seen_ns, 1);
	pacing->late_ns += news * ((double)outcome->late_ns - pacing->late_ns);
	pacing->agent_ns += news * ((double)outcome->agent_ns - pacing->agent_ns);
}

double pacing_cost_rate(const Pacing *pacing)
{
	return pacing->seen_ns > 0 ? pacing->cost_ns / pacing->seen_ns : 0;
}

bool pacing_is_dense(const Pacing *pacing)
{
	return pacing->cost_ns > TELLING_WINDOWS * LEAST_WINDOW_COST_NS &&
	       pacing_cost_rate(pacing) > DENSE_COST_PER_WORK * MAX(pacing->cpus, 1);
}

WindowPlan pacing_plan(const Pacing *pacing, unsigned rivals)
{
	double rate = pacing_cost_rate(pacing);

	if (rate * MARGIN_FOR_ENDLESS < pacing->income && pacing->credit_ns >= FIRST_CREDIT_NS / 2)
		return (WindowPlan){ 0, ENDLESS_SPAN_NS, (int64_t)pacing->credit_ns };
	double least_period_ns = MAX(LEAST_PERIOD_NS, pacing->agent_ns * rivals / AGENT_SHARE);
	double cost_ns = MAX(LEAST_WINDOW_COST_NS + pacing->late_ns / 2,
	                     pacing->income * LEAST_PERIOD_NS - pacing->late_ns);
	double period_ns = (cost_ns + pacing->late_ns) / pacing->income;
	double span_ns = CLAMP(cost_ns / MAX(rate, 1e-9), LEAST_SPAN_NS, period_ns / 2);
	double owed_ns = rate * span_ns + pacing->late_ns - pacing->credit_ns / WINDOWS_TO_REPAY;
	/* The next one after a surprise comes soon, to learn the new rate. */
	if (pacing->was_cut && pacing->credit_ns > -FIRST_CREDIT_NS)
		owed_ns = 0;
	double pause_ns = MAX(owed_ns / pacing->income, least_period_ns) - span_ns;

	/* By lot, so as not to fall into step with the target. */
	return (WindowPlan){ (int64_t)(MAX(pause_ns, 0) * g_random_double_range(0.7, 1.3)),
		             (int64_t)span_ns, (int64_t)(CUT_AT_TIMES_COST * cost_ns) };
}

uint64_t pacing_interval(uint64_t interval, uint64_t sampled, double wanted)
{
	/* A quiet spell says little about the next burst, so it falls slowly. */
	double factor = CLAMP((1 + (double)sampled / wanted) / 2, 0.8, 8);

	return (uint64_t)CLAMP((double)interval * factor, LEAST_INTERVAL, MAX_HEAP_INTERVAL);
}
