#include "converter/import/listing/bcc_values.h"

#include "common/base/clock.h"
#include "converter/import/listing/line.h"

bool bcc_parse_banner(Text line, BccTool *tool)
{
	BccTool found = { .is_kernel_only = text_holds(line, " by kernel ") };
	int64_t hertz;

	if (listing_drop_prefix(&line, "Sampling at ")) {
		if (listing_parse_number(text_take_first_word(&line), &hertz) && hertz > 0 &&
		    text_starts_with(line, "Hertz"))
			found.period_ns = NS_PER_SECOND / hertz;
	} else if (text_starts_with(line, "Tracing ") && text_holds(line, " functions for ")) {
		found.measure = MEASURE_CALLS;
	} else if (text_starts_with(line, "Tracing ") && text_holds(line, " time (us) ")) {
		found.measure = MEASURE_WAIT_US;
	} else {
		return false;
	}
	*tool = found;
	return true;
}

/* A wait's stack ends in the scheduler, and few of a profile's do. */
BccTool bcc_guess_tool(Text start)
{
	Lines lines = lines_over(start.start, start.size);
	unsigned stacks = 0, waits = 0;
	bool is_wait = false;

	for (Text line; listing_next_line(&lines, &line);) {
		line = text_trimmed(line);
		Text name = listed_frame_parse(line).printed.symbol;

		is_wait |= text_starts_with(line, "waker:") || text_is(name, "__schedule") ||
		           text_is(name, "schedule");
		if (listing_is_number(line)) {
			stacks++;
			waits += is_wait;
			is_wait = false;
		}
	}
	return (BccTool){ .measure = 4 * waits > 3 * stacks ? MEASURE_WAIT_US : MEASURE_SAMPLES };
}

void bcc_observe(Profile *profile, const BccTool *tool, Sample sample, int64_t value)
{
	static const MetricRole roles[] = { [MEASURE_SAMPLES] = METRIC_SAMPLES,
		                            [MEASURE_WAIT_US] = METRIC_WAIT,
		                            [MEASURE_CALLS] = METRIC_CALLS };
	MetricValue values[2] = { { profile_add_standard_metric(profile, roles[tool->measure]),
		                    value } };
	size_t count = 1;
	int64_t factor = tool->measure == MEASURE_WAIT_US ? 1000 : tool->period_ns;

	if (tool->period_ns) {
		values[count++].metric = profile_add_standard_metric(profile, METRIC_CPU);
		profile_set_period(profile, tool->period_ns);
	}
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = values[0].metric;
	if (factor && __builtin_mul_overflow(value, factor, &values[count - 1].value))
		profile_mark_overflow(profile, values[count - 1].metric);
	else
		profile_observe(profile,
		                &(Observation){ sample, .values = values, .value_count = count });
}
