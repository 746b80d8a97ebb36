#include "converter/profile/difference.h"

#include <math.h>

void difference_clear(Difference *difference)
{
	for (MetricId id = 0; difference->comparisons && id < difference->metric_count; id++) {
		g_clear_pointer(&difference->comparisons[id].changes, g_array_unref);
		g_clear_pointer(&difference->comparisons[id].odd_hosts, g_array_unref);
	}
	g_strfreev(difference->left_out_hosts);
	g_free(difference->comparisons);
	assessment_free(difference->before.assessment);
	assessment_free(difference->after.assessment);
	g_strfreev(difference->before.faults);
	g_strfreev(difference->after.faults);
}

int change_direction(Change change)
{
	if (fabs(change.after - change.before) <= change.noise)
		return 0;
	return change.after > change.before ? 1 : -1;
}

Change function_change_part(const FunctionChange *row, double before, double after)
{
	Change whole = function_change_judged(row);
	double size = (before + after) / (whole.before + whole.after);

	/* Noise shrinks no faster than sampling error does, and grows no faster than the cost. */
	return (Change){ before, after, whole.noise * fmax(sqrt(size), size) };
}

const char *verdict_word(Verdict verdict)
{
	static const char *const words[] = {
		[VERDICT_NOISE] = "noise", [VERDICT_SLOWER] = "slower", [VERDICT_FASTER] = "faster",
		[VERDICT_MORE] = "more",   [VERDICT_LESS] = "less",     [VERDICT_MOVED] = "moved",
	};

	return words[verdict];
}
