#include "converter/wording/amounts.h"

#include <math.h>
#include <string.h>

#include "converter/profile/values.h"

/* A pprof file names its units as it likes. */
static const struct {
	const char *symbol;
	const char *word; /* also with an s */
	AmountUnit unit;
} known_units[] = {
	{ "ns", "nanosecond", { AMOUNT_TIME, 1 } },
	{ "us", "microsecond", { AMOUNT_TIME, 1e3 } },
	{ "µs", "microsecond", { AMOUNT_TIME, 1e3 } },
	{ "ms", "millisecond", { AMOUNT_TIME, 1e6 } },
	{ "s", "second", { AMOUNT_TIME, 1e9 } },
	{ "sec", "second", { AMOUNT_TIME, 1e9 } },
	{ "min", "minute", { AMOUNT_TIME, 60e9 } },
	{ "hr", "hour", { AMOUNT_TIME, 3600e9 } },
	{ "b", "byte", { AMOUNT_SIZE, 1 } },
	{ "kb", "kilobyte", { AMOUNT_SIZE, 0x1p10 } },
	{ "mb", "megabyte", { AMOUNT_SIZE, 0x1p20 } },
	{ "gb", "gigabyte", { AMOUNT_SIZE, 0x1p30 } },
};

static bool is_word_or_its_plural(const char *text, const char *word)
{
	size_t length = strlen(word);

	return !g_ascii_strncasecmp(text, word, length) &&
	       (!text[length] || !g_ascii_strcasecmp(text + length, "s"));
}

AmountUnit amount_unit(const Profile *profile, MetricId metric)
{
	const char *name = profile_string(profile, profile_metric(profile, metric)->unit);

	for (size_t i = 0; i < G_N_ELEMENTS(known_units); i++)
		if (!g_ascii_strcasecmp(name, known_units[i].symbol) ||
		    is_word_or_its_plural(name, known_units[i].word))
			return known_units[i].unit;
	return (AmountUnit){ AMOUNT_COUNT, 1 };
}

static ShortText format_with_sign(AmountUnit unit, long double value, const char *plus)
{
	long double whole = roundl(fabsl(value) * unit.factor);
	ShortText magnitude = unit.kind == AMOUNT_TIME ? format_nanoseconds((double)whole)
	                      : unit.kind == AMOUNT_SIZE
	                              ? format_bytes((double)whole)
	                              : format_count((uint64_t)fminl(whole, UINT64_MAX));
	const char *sign = value < 0 ? "-" : plus;
	ShortText result;

	g_snprintf(result.text, sizeof result.text, "%s%s", whole == 0 ? "" : sign, magnitude.text);
	return result;
}

ShortText format_amount(const Profile *profile, MetricId metric, long double value)
{
	return format_with_sign(amount_unit(profile, metric), value, "");
}

ShortText format_signed_amount(const Profile *profile, MetricId metric, long double value)
{
	return format_with_sign(amount_unit(profile, metric), value, "+");
}

const char *amount_noun(const Profile *profile, MetricId id)
{
	const Metric *metric = profile_metric(profile, id);
	const char *name = profile_string(profile, metric->name);
	const char *unit = profile_string(profile, metric->unit);

	if (values_are_nanoseconds(profile, id))
		return "ns";
	return metric->unit_kind == UNIT_COUNT ? metric_plural(name) : unit;
}

bool amount_has_own_unit(const Profile *profile, MetricId id)
{
	const Metric *metric = profile_metric(profile, id);

	return metric->is_declared && metric->unit_kind == UNIT_OTHER &&
	       amount_unit(profile, id).kind == AMOUNT_COUNT;
}

char *amount_singular(const Profile *profile, MetricId metric)
{
	static const char *const endings[][2] = {
		{ "sses", "ss" }, { "nches", "nch" }, { "tches", "tch" }, { "shes", "sh" },
		{ "xes", "x" },   { "ries", "ry" },   { "ss", "ss" },     { "s", "" },
	};
	const char *plural = amount_noun(profile, metric);

	if (amount_has_own_unit(profile, metric))
		return g_strdup(plural);
	/* An event such as syscalls:sys_enter_times is a name, not a noun. */
	for (size_t i = 0; i < G_N_ELEMENTS(endings) && !strpbrk(plural, ":/."); i++)
		if (g_str_has_suffix(plural, endings[i][0]))
			return g_strdup_printf("%.*s%s",
			                       (int)(strlen(plural) - strlen(endings[i][0])),
			                       plural, endings[i][1]);
	return g_strdup(plural);
}

char *describe_amount(const Profile *profile, MetricId metric, long double value)
{
	ShortText amount = format_amount(profile, metric, value);

	if (amount_unit(profile, metric).kind != AMOUNT_COUNT)
		return g_strdup(amount.text);
	g_autofree char *singular =
		roundl(fabsl(value)) == 1 ? amount_singular(profile, metric) : NULL;
	return g_strconcat(amount.text, " ", singular ?: amount_noun(profile, metric), NULL);
}

char *describe_total(const Profile *profile, MetricId metric, long double value)
{
	const char *name = profile_metric_name(profile, metric);
	g_autofree char *amount = describe_amount(profile, metric, value);

	if (!amount_has_own_unit(profile, metric) &&
	    g_str_has_prefix(amount_noun(profile, metric), name))
		return g_steal_pointer(&amount);
	return g_strdup_printf("%s (%s)", amount, name);
}

ShortText format_growth(double before, double after)
{
	ShortText result;

	if (fabs(after - before) <= before / 2000)
		return (ShortText){ "0.0%" };
	if (before == 0 || after == 0)
		return after == 0 ? (ShortText){ "gone" } : (ShortText){ "new" };
	double percent = 100 * fabs(after - before) / before;
	/* Only what is gone has lost all. */
	percent = CLAMP(percent, 0.1, after < before ? 99.9 : 1e18);
	ShortText number =
		percent < 999.95 ? format_decimal(percent, 1) : format_count(llround(percent));
	g_snprintf(result.text, sizeof result.text, "%c%s%%", after < before ? '-' : '+',
	           number.text);
	return result;
}
