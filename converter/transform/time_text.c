#include "converter/transform/time_text.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/units.h"

#define FRACTION "(?:[.,](?<fraction>\\d+))?"
#define DATE "(?:(?<year>\\d{4})[-/]|(?=\\d\\d-))(?<month>\\d\\d?)[-/](?<day>\\d\\d?)"
#define CLOCK "(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d)" FRACTION ")?"
#define OFFSET "(?<sign>[-+])(?<east>\\d\\d?)(?::?(?<east_minutes>\\d\\d))?"
/* `info` prints "CET (+01:00)" or "+03 (+03:00)", the report "UTC+01:00", and Go "+0100 CET". */
#define ZONE \
	" *(?:\\S+ \\(" OFFSET "\\)|(?:UTC|GMT)? ?" OFFSET "(?: [A-Z]+)?|(?<name>[A-Z]{1,5}))?$"

static const char *const CALENDAR_FORMS[] = {
	"^(?:" DATE "(?:T|,? +))?" CLOCK "(?: ?(?<half>[AP])M)?" ZONE,
	"^(?=\\d{4})" DATE "(?= |Z|$)" ZONE,
	/* As in the names of a collector's files and of snapshots. */
	"^(?<year>\\d{4})(?<month>\\d\\d)(?<day>\\d\\d)T(?<hour>\\d\\d)(?<minute>\\d\\d)"
	"(?:(?<second>\\d\\d)" FRACTION ")?" ZONE,
};

enum { SECONDS_PER_DAY = 86400, LEAP_YEAR = 2000, DIGITS_OF_SECONDS = 10, DIGITS_OF_NS = 19 };

/* What is being read. */
typedef struct {
	const char *option;
	const char *text;
	GMatchInfo *match;
} Word;

static void word_clear(Word *word)
{
	g_clear_pointer(&word->match, g_match_info_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Word, word_clear)

static bool matches(Word *word, const char *pattern)
{
	g_autoptr(GRegex) regex =
		g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DUPNAMES, 0, NULL);

	word_clear(word);
	return g_regex_match(regex, word->text, 0, &word->match);
}

/* A new string, which is empty if the word has no such part. */
static char *part_of(const Word *word, const char *name)
{
	return g_match_info_fetch_named(word->match, name) ?: g_strdup("");
}

static bool has(const Word *word, const char *name)
{
	g_autofree char *part = part_of(word, name);

	return *part;
}

static int64_t number(const Word *word, const char *name)
{
	g_autofree char *part = part_of(word, name);

	return g_ascii_strtoll(part, NULL, 10);
}

static int64_t fraction_ns(const Word *word, int64_t unit_ns)
{
	g_autofree char *digits = part_of(word, "fraction");
	int64_t ns = 0;

	for (const char *digit = digits; *digit && (unit_ns /= 10); digit++)
		ns += (*digit - '0') * unit_ns;
	return ns;
}

static int64_t clock_seconds(const Word *word, int64_t hour)
{
	return (hour * 60 + number(word, "minute")) * 60 + MIN(number(word, "second"), 59);
}

static bool refuse(const Word *word, const char *why, GError **error)
{
	return fail(error, ERROR_USAGE, "%s: '%s' is not a time; %s", word->option, word->text,
	            why);
}

static struct tm local_clock(time_t second)
{
	struct tm clock = { 0 };

	localtime_r(&second, &clock);
	return clock;
}

int zone_find_instants(Zone zone, int64_t shown, int64_t instants[2])
{
	bool is_shown[2];

	if (zone.is_fixed) {
		instants[0] = instants[1] = shown - zone.offset_seconds;
		return 1;
	}
	for (int i = 0; i < 2; i++) {
		long offset = local_clock(shown + (2 * i - 1) * SECONDS_PER_DAY).tm_gmtoff;

		instants[i] = shown - offset;
		is_shown[i] = local_clock(instants[i]).tm_gmtoff == offset;
	}
	if (is_shown[0] != is_shown[1])
		instants[is_shown[0]] = instants[is_shown[1]];
	return instants[0] == instants[1] ? 1 : 2 * is_shown[0];
}

/* Names such as CST and IST stand for several zones, so only this machine's own are known. */
static bool find_named_zone(const char *name, time_t near, Zone *zone)
{
	*zone = (Zone){ .is_fixed = true };
	if (g_regex_match_simple("^(Z|UTC|GMT)$", name, G_REGEX_CASELESS, 0))
		return true;
	for (int season = 0; season < 4; season++) {
		struct tm clock = local_clock(near - season * 91 * SECONDS_PER_DAY);

		zone->offset_seconds = (int)clock.tm_gmtoff;
		if (clock.tm_zone && !g_ascii_strcasecmp(clock.tm_zone, name))
			return true;
	}
	return false;
}

static bool read_zone(const Word *word, time_t near, Zone *zone, GError **error)
{
	g_autofree char *name = part_of(word, "name"), *sign = part_of(word, "sign");
	int64_t hours = number(word, "east"), minutes = number(word, "east_minutes");

	*zone = (Zone){ *sign != '\0', (*sign == '-' ? -60 : 60) * (int)(hours * 60 + minutes) };
	if (hours > 23 || minutes > 59 || (*name && !find_named_zone(name, near, zone)))
		return refuse(word, "write its zone as UTC or as an offset, such as +01:00", error);
	return true;
}

static ShortText format_offset(int64_t seconds)
{
	ShortText offset;

	g_snprintf(offset.text, sizeof offset.text, "%c%02d:%02d", seconds < 0 ? '-' : '+',
	           abs((int)seconds) / 3600, abs((int)seconds) / 60 % 60);
	return offset;
}

static bool place_on_date(const Word *word, int64_t midnight, TimeBound *bound, GError **error)
{
	int64_t shown = midnight + bound->ns / NS_PER_SECOND, instants[2];
	int count = zone_find_instants(bound->zone, shown, instants);

	/* A day begins when it does, even where clocks change at midnight. */
	if (count != 1 && has(word, "hour"))
		return fail(
			error, ERROR_USAGE,
			"%s: '%s' %s here, since the clocks change then; add its zone, %s or %s",
			word->option, word->text, count ? "comes twice" : "never comes",
			format_offset(shown - instants[0]).text,
			format_offset(shown - instants[1]).text);
	*bound =
		(TimeBound){ TIME_ABSOLUTE, .ns = CLAMP(instants[0], 0, LATEST_NS / NS_PER_SECOND) *
		                                          NS_PER_SECOND +
		                                  bound->ns % NS_PER_SECOND };
	return true;
}

/* "11:53-12:00" could also be a time in a zone. */
static bool is_range(const Word *word)
{
	return g_regex_match_simple("^[\\d:.]+ ?-\\d+:\\d+$", word->text, G_REGEX_RAW, 0) &&
	       number(word, "east") >= number(word, "hour");
}

static bool read_calendar(const Word *word, TimeBound *bound, GError **error)
{
	g_autofree char *half = part_of(word, "half");
	int64_t hour = number(word, "hour");

	if (hour > (*half ? 12 : 23) || number(word, "minute") > 59 || number(word, "second") > 60)
		return refuse(word, "a clock runs from 00:00:00 to 23:59:59", error);
	if (*half)
		hour = hour % 12 + (g_ascii_toupper(*half) == 'P' ? 12 : 0);
	*bound =
		(TimeBound){ TIME_OF_DAY,
		             clock_seconds(word, hour) * NS_PER_SECOND +
		                     fraction_ns(word, NS_PER_SECOND),
		             .month = (int)number(word, "month"), .day = (int)number(word, "day") };
	g_autoptr(GDateTime) date =
		g_date_time_new_utc(has(word, "year") ? (int)number(word, "year") : LEAP_YEAR,
	                            bound->month, bound->day, 0, 0, 0);

	if (has(word, "month") && !date)
		return refuse(word, "there is no such day; write YEAR-MONTH-DAY", error);
	if (is_range(word))
		return refuse(word, "give a range as --from and --to, or a zone as UTC-05:00",
		              error);
	if (!has(word, "year"))
		return read_zone(word, time(NULL), &bound->zone, error);
	return read_zone(word, g_date_time_to_unix(date), &bound->zone, error) &&
	       place_on_date(word, g_date_time_to_unix(date), bound, error);
}

/* From 2001 on, each unit has a number of digits of its own. */
static bool read_unix_time(const Word *word, TimeBound *bound, GError **error)
{
	g_autofree char *whole = part_of(word, "whole");
	size_t digits = MAX(strlen(whole), has(word, "at") ? DIGITS_OF_SECONDS : 0);
	int64_t unit_ns = NS_PER_SECOND;

	for (size_t fits = DIGITS_OF_SECONDS; fits <= DIGITS_OF_NS; fits += 3, unit_ns /= 1000) {
		if (digits != fits)
			continue;
		*bound = (TimeBound){ TIME_ABSOLUTE,
			              .ns = MIN(number(word, "whole"), LATEST_NS / unit_ns) *
			                            unit_ns +
			                    fraction_ns(word, unit_ns) };
		return true;
	}
	return refuse(word,
	              "write a time of day as 11:53, a date as 2025-03-01, a distance from the "
	              "input's start or end as +5s or -5m, or a Unix time with 10, 13, 16 or 19 "
	              "digits",
	              error);
}

static bool read_distance(Word *word, TimeBound *bound, GError **error)
{
	bound->kind = *word->text == '+' ? TIME_AFTER_START : TIME_BEFORE_END;
	/* The report's clock from the start. */
	if (matches(word,
	            "^.(?<hour>\\d{1,5}):(?<minute>[0-5]\\d):(?<second>[0-5]\\d)" FRACTION "$")) {
		bound->ns = clock_seconds(word, number(word, "hour")) * NS_PER_SECOND +
		            fraction_ns(word, NS_PER_SECOND);
		return true;
	}
	/* Zero is no duration, but it is a place. */
	return matches(word, "^.0+(\\.0+)? ?(ms|s|m|h)?$") ||
	       parse_duration(word->option, word->text + 1, &bound->ns, error);
}

bool time_text_parse(const char *option, const char *text, TimeBound *bound, GError **error)
{
	*bound = (TimeBound){ .kind = TIME_OPEN };
	if (!text)
		return true;
	g_autofree char *bare = g_strstrip(g_strdup(text));
	g_auto(Word) word = { option, bare, NULL };
	int64_t ns;

	if (*bare == '+' || *bare == '-')
		return read_distance(&word, bound, error);
	if (matches(&word, "^(?<at>@)?(?<whole>\\d+)" FRACTION "$"))
		return read_unix_time(&word, bound, error);
	for (size_t i = 0; i < G_N_ELEMENTS(CALENDAR_FORMS); i++)
		if (matches(&word, CALENDAR_FORMS[i]))
			return read_calendar(&word, bound, error);
	if (parse_duration(option, bare, &ns, NULL))
		return fail(
			error, ERROR_USAGE,
			"%s: '%s' is not a time; write +%s for so long after the input's start, "
			"or -%s for so long before its end",
			option, bare, bare, bare);
	return refuse(&word,
	              "write one such as '2025-03-01 14:05', 14:05:30.5, +10s, -5m or a Unix time",
	              error);
}
