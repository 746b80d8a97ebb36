#include "converter/export/amounts.h"

#include <math.h>

#include "converter/export/values.h"

#define LARGEST_AMOUNT 9e18

ShortText format_amount(const Profile *profile, MetricId metric, double value)
{
	int64_t whole = llround(fmin(fabs(value), LARGEST_AMOUNT));

	return values_are_nanoseconds(profile, metric) ? format_duration(whole)
	                                               : format_count(whole);
}

ShortText format_signed_amount(const Profile *profile, MetricId metric, double value)
{
	const char *sign = value < 0 ? "-" : "+";
	ShortText result;

	g_snprintf(result.text, sizeof result.text, "%s%s", fabs(value) < 0.5 ? "" : sign,
	           format_amount(profile, metric, value).text);
	return result;
}

ShortText format_growth(double before, double after)
{
	ShortText result;

	if (fabs(after - before) <= before / 2000)
		return (ShortText){ "0.0%" };
	if (before == 0 || after == 0)
		return after == 0 ? (ShortText){ "gone" } : (ShortText){ "new" };
	double percent = 100 * (after / before - 1);
	g_snprintf(result.text, sizeof result.text, "%+.*f%%", percent < 1000, percent);
	return result;
}
