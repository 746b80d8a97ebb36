/*
 * Holds the agent's work to a share of a CPU, whatever its targets do. All CPU time of the main
 * thread counts, except what is excused as the taking and writing of samples. So work that nobody
 * thought of is limited too.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
	BUDGET_IN_HAND,
	BUDGET_SPENT,     /* nothing new is learnt: stacks end where the kernel's rules do */
	BUDGET_OVERDRAWN, /* that was not enough, so no user stack is looked at */
} BudgetState;

typedef struct {
	double fixed_share; /* 0 if it follows the targets' CPU time */
	double share;       /* of one CPU */
	double balance_ns;
	BudgetState state;
	int64_t settled_ns;
	int64_t cpu_ns;     /* the thread's, up to which all is paid or excused */
	int64_t excused_ns; /* since then */
} Budget;

/* `percent` is 0 for the default. It begins full. */
void budget_init(Budget *budget, double percent, int64_t now_ns, int64_t cpu_ns);

/* `cpus` is how many the targets have lately kept busy. */
void budget_follow_targets(Budget *budget, double cpus);

static inline bool budget_is_spent(const Budget *budget)
{
	return budget->state != BUDGET_IN_HAND;
}

static inline void budget_excuse(Budget *budget, int64_t work_ns)
{
	budget->excused_ns += work_ns;
}

/* Brings `state` up to date. `cpu_ns` is the thread's CPU time. */
void budget_settle(Budget *budget, int64_t now_ns, int64_t cpu_ns);

/* The savings that work which could wait may take, and still leave some for a burst. */
int64_t budget_spare_ns(const Budget *budget);

/* When it is in hand again, if nothing more is spent; INT64_MAX if it is now. */
int64_t budget_due_ns(const Budget *budget);

/* Gets the calling thread its CPU time sooner. The budget keeps it from getting more. */
void budget_ask_for_prompt_turns(void);
