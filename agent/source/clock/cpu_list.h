/* The host's CPUs, and which of them it keeps free of noise. */
#pragma once

#include <stdbool.h>

/* One more than the highest number that a CPU can have. */
int cpu_list_count(void);

/*
 * Sets `is_isolated` for each CPU: by isolcpus, by nohz_full or in an isolated cpuset. Tells
 * whether any is.
 */
bool cpu_list_find_isolated(bool *is_isolated, int count);

/* Keeps the calling thread off those CPUs, unless it may run on no others. */
void cpu_list_avoid(const bool *is_isolated, int count);
