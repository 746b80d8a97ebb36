#include "agent/account/budget.h"

#include <glib.h>
#include <sys/resource.h>

#include "common/base/clock.h"

#define LEAST_SHARE 0.10
#define SHARE_OF_TARGETS 0.02

/* As times over which the share gathers. The first is the room for a burst. */
#define SAVINGS_NS (5.0 * NS_PER_SECOND)
#define OVERDRAFT_NS (2.0 * NS_PER_SECOND)
#define RESTART_NS (0.1 * NS_PER_SECOND)

void budget_init(Budget *budget, double percent, int64_t now_ns, int64_t cpu_ns)
{
	*budget = (Budget){ .fixed_share = percent / 100, .settled_ns = now_ns, .cpu_ns = cpu_ns };
	budget_follow_targets(budget, 0);
	budget->balance_ns = budget->share * SAVINGS_NS;
}

void budget_follow_targets(Budget *budget, double cpus)
{
	budget->share = budget->fixed_share > 0 ? budget->fixed_share
	                                        : MAX(LEAST_SHARE, SHARE_OF_TARGETS * cpus);
}

void budget_settle(Budget *budget, int64_t now_ns, int64_t cpu_ns)
{
	double earned_ns = budget->share * (double)(now_ns - budget->settled_ns);
	double spent_ns = (double)MAX(cpu_ns - budget->cpu_ns - budget->excused_ns, 0);
	/* A little is saved up first, so that work resumes for more than one step. */
	double needed_ns = budget->state == BUDGET_IN_HAND ? 0 : budget->share * RESTART_NS;

	budget->balance_ns =
		MIN(budget->balance_ns + earned_ns - spent_ns, budget->share * SAVINGS_NS);
	budget->settled_ns = now_ns;
	budget->cpu_ns = cpu_ns;
	budget->excused_ns = 0;
	budget->state = budget->balance_ns >= needed_ns                       ? BUDGET_IN_HAND
	                : budget->balance_ns >= -budget->share * OVERDRAFT_NS ? BUDGET_SPENT
	                                                                      : BUDGET_OVERDRAWN;
}

int64_t budget_spare_ns(const Budget *budget)
{
	return (int64_t)MAX(budget->balance_ns - budget->share * SAVINGS_NS / 3, 0);
}

int64_t budget_due_ns(const Budget *budget)
{
	if (budget->state == BUDGET_IN_HAND)
		return INT64_MAX;
	/* Waking costs something too. */
	return budget->settled_ns +
	       (int64_t)(1.2 * RESTART_NS - budget->balance_ns / budget->share);
}

void budget_ask_for_prompt_turns(void)
{
	enum { PROMPT_NICE = -5 };

	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, PROMPT_NICE);
}
