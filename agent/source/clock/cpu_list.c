#include "agent/source/clock/cpu_list.h"

#include <bpf/libbpf.h>
#include <glib.h>
#include <sched.h>
#include <sys/sysinfo.h>

int cpu_list_count(void)
{
	return MAX(libbpf_num_possible_cpus(), get_nprocs());
}

/* Such as "2-5,8". An empty list may read "(null)". */
static bool add_list(const char *path, bool *cpus, int count)
{
	g_autofree char *text = NULL;
	bool has_any = false;

	g_file_get_contents(path, &text, NULL, NULL);
	for (char *at = text; at && g_ascii_isdigit(*at); at += *at == ',') {
		int64_t first = g_ascii_strtoll(at, &at, 10);
		int64_t last = *at == '-' ? g_ascii_strtoll(at + 1, &at, 10) : first;

		for (int64_t cpu = first; cpu <= last && cpu < count; cpu++)
			cpus[cpu] = has_any = true;
	}
	return has_any;
}

bool cpu_list_find_isolated(bool *is_isolated, int count)
{
	static const char *const lists[] = { "/sys/devices/system/cpu/isolated",
		                             "/sys/devices/system/cpu/nohz_full",
		                             "/sys/fs/cgroup/cpuset.cpus.isolated" };
	bool has_any = false;

	memset(is_isolated, 0, count * sizeof *is_isolated);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		has_any |= add_list(lists[i], is_isolated, count);
	return has_any;
}

void cpu_list_avoid(const bool *is_isolated, int count)
{
	size_t size = CPU_ALLOC_SIZE(count);
	g_autofree cpu_set_t *allowed = g_malloc0(size);

	if (sched_getaffinity(0, size, allowed) < 0)
		return;
	int before = CPU_COUNT_S(size, allowed);

	for (int cpu = 0; cpu < count; cpu++)
		if (is_isolated[cpu])
			CPU_CLR_S(cpu, size, allowed);
	if (CPU_COUNT_S(size, allowed) && CPU_COUNT_S(size, allowed) < before)
		sched_setaffinity(0, size, allowed);
}
