#include "common/base/units.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/error.h"

/* About 146 years, or 4 EiB: sums of two still fit in 63 bits. */
#define LARGEST_QUANTITY 0x1p62

typedef struct {
	const char *name;
	double factor;
} Unit;

static const Unit duration_units[] = {
	{ "ns", 1 },   { "us", 1e3 },   { "ms", 1e6 },   { "s", 1e9 },     { "", 1e9 },
	{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, { NULL, 0 },
};

static const Unit size_units[] = {
	{ "", 1 },         { "B", 1 },        { "K", 0x1p10 },   { "KB", 0x1p10 },
	{ "KiB", 0x1p10 }, { "M", 0x1p20 },   { "MB", 0x1p20 },  { "MiB", 0x1p20 },
	{ "G", 0x1p30 },   { "GB", 0x1p30 },  { "GiB", 0x1p30 }, { "T", 0x1p40 },
	{ "TB", 0x1p40 },  { "TiB", 0x1p40 }, { NULL, 0 },
};

/* Reads one number with its unit and steps over it. Gives NULL for anything else. */
static const Unit *read_quantity(const char **text, const Unit *units, double *value)
{
	g_autofree char *digits = g_strndup(*text, strspn(*text, "0123456789."));
	char *end;
	double number = g_ascii_strtod(digits, &end);

	if (end == digits || *end)
		return NULL;
	const char *name = *text + strlen(digits);
	name += strspn(name, " ");
	size_t length = strcspn(name, "0123456789.");
	for (const Unit *unit = units; unit->name; unit++) {
		if (strlen(unit->name) == length &&
		    !g_ascii_strncasecmp(name, unit->name, length)) {
			*text = name + length;
			*value = number * unit->factor;
			return unit;
		}
	}
	return NULL;
}

bool parse_duration(const char *option, const char *text, int64_t *ns, GError **error)
{
	const char *rest = text;
	double total = 0;

	for (bool first = true; *rest; first = false) {
		double part;
		const Unit *unit = read_quantity(&rest, duration_units, &part);

		/* "1h30" could mean minutes or seconds. */
		if (!unit || (!*unit->name && (!first || *rest))) {
			total = 0;
			break;
		}
		total += part;
	}
	if (total < 1 || total > LARGEST_QUANTITY)
		return fail(error, ERROR_USAGE,
		            "%s: '%s' is not a duration; write one such as 500ms, 30s, 5m or 2h",
		            option, text);
	*ns = (int64_t)(total + 0.5);
	return true;
}

bool parse_size(const char *option, const char *text, uint64_t *bytes, GError **error)
{
	const char *rest = text;
	double size;

	if (!read_quantity(&rest, size_units, &size) || *rest || size < 1 ||
	    size > LARGEST_QUANTITY)
		return fail(error, ERROR_USAGE,
		            "%s: '%s' is not a size; write one such as 512K, 64M or 2G", option,
		            text);
	*bytes = (uint64_t)size;
	return true;
}

/* `units` run from the largest to the smallest, whose factor is 1. */
static ShortText format_quantity(double value, const Unit *units)
{
	ShortText result;

	while (units->factor > 1 && ABS(value) < units->factor)
		units++;
	value /= units->factor;
	int decimals = units->factor == 1 || ABS(value) >= 100 ? 0 : ABS(value) >= 10 ? 1 : 2;
	g_snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units->name);
	return result;
}

ShortText format_duration(int64_t ns)
{
	static const Unit units[] = {
		{ "h", 3600e9 }, { "min", 60e9 }, { "s", 1e9 },
		{ "ms", 1e6 },   { "us", 1e3 },   { "ns", 1 },
	};

	return format_quantity((double)ns, units);
}

ShortText format_size(uint64_t bytes)
{
	static const Unit units[] = {
		{ "TiB", 0x1p40 }, { "GiB", 0x1p30 }, { "MiB", 0x1p20 },
		{ "KiB", 0x1p10 }, { "B", 1 },
	};

	return format_quantity((double)bytes, units);
}

ShortText format_count(uint64_t count)
{
	ShortText result = { 0 };
	char digits[24];
	int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
	char *out = result.text;

	for (int i = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

ShortText format_share(uint64_t part, uint64_t total)
{
	ShortText result;

	if (part == 0 || total == 0)
		return (ShortText){ "0%" };
	if (part >= total)
		return (ShortText){ "100%" };
	double percent = 100.0 * (double)part / (double)total;
	if (percent < 0.1)
		return (ShortText){ "<0.1%" };
	g_snprintf(result.text, sizeof result.text, "%.1f%%", MIN(percent, 99.9));
	return result;
}
