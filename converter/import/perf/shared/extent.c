#include "converter/import/perf/shared/extent.h"

void perf_extent_add_arguments(PerfExtent *extent, const char *arguments)
{
	static const char *const KEEP_A_PART[] = { "--switch-output", "--overwrite", "--max-size" };

	extent->has_command_line = true;
	for (size_t i = 0; i < G_N_ELEMENTS(KEEP_A_PART); i++)
		extent->is_part |= strstr(arguments, KEEP_A_PART[i]) != NULL;
}

/* perf waits for exec only if it has no other target (-p, -t, -u, -a, -C) and no --delay. */
void perf_extent_declare(const PerfExtent *extent, Profile *profile)
{
	if (extent->starts_at_exec && !extent->is_part)
		profile_add_extent(profile, EXTENT_WHOLE_RUN);
	else if (extent->starts_at_exec || extent->has_command_line)
		profile_add_extent(profile, EXTENT_WINDOW);
}
