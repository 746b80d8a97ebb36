#include "converter/transform/time_range.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/units.h"

#define NS_PER_DAY (86400 * NS_PER_SECOND)
#define ZONE_FORMAT " %Z (%:z)"

/* Times stop at the year 2116, so that adding a duration cannot overflow. */
#define LATEST_NS (INT64_MAX / 2)

static bool parse_time_of_day(const char *text, int64_t *ns)
{
	struct tm clock = { 0 };
	const char *rest = strptime(text, "%H:%M", &clock);

	if (rest && *rest)
		rest = strptime(rest, ":%S", &clock);
	*ns = ((clock.tm_hour * 60 + clock.tm_min) * 60 + clock.tm_sec) * NS_PER_SECOND;
	return rest && !*rest;
}

/* A time with no zone is local. */
static bool parse_date_and_time(const char *text, int64_t *ns)
{
	g_autoptr(GTimeZone) local = g_time_zone_new_local();
	g_autofree char *upper = g_ascii_strup(text, -1);
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(upper, local);

	if (time)
		*ns = CLAMP(g_date_time_to_unix(time), 0, LATEST_NS / NS_PER_SECOND) *
		              NS_PER_SECOND +
		      g_date_time_get_microsecond(time) * NS_PER_US;
	return time != NULL;
}

static bool parse_bound(const char *option, const char *text, TimeBound *bound, GError **error)
{
	*bound = (TimeBound){ TIME_OPEN, 0 };
	if (!text)
		return true;
	if (text[0] == '+') {
		bound->kind = TIME_AFTER_START;
		/* Zero is no duration, but it is a place. */
		return g_regex_match_simple("^\\+0+(ms|s|m|h)?$", text, 0, 0) ||
		       parse_duration(option, text + 1, &bound->ns, error);
	}
	if (parse_time_of_day(text, &bound->ns))
		bound->kind = TIME_OF_DAY;
	else if (parse_date_and_time(text, &bound->ns))
		bound->kind = TIME_ABSOLUTE;
	else
		return fail(
			error, ERROR_USAGE,
			"%s: '%s' is not a time; write one such as 2025-03-01T14:05:00Z, 14:05, "
			"14:05:30 or +10s",
			option, text);
	return true;
}

bool time_range_parse(const TimeRangeOptions *options, TimeRange *range, GError **error)
{
	if (options->last && (options->from || options->to))
		return fail(error, ERROR_USAGE,
		            "--last counts back from the input's end; give it without --from and "
		            "--to");
	if (options->last) {
		*range = (TimeRange){ .from.kind = TIME_BEFORE_END, .to.kind = TIME_BEFORE_END };
		return parse_duration("--last", options->last, &range->from.ns, error);
	}
	return parse_bound("--from", options->from, &range->from, error) &&
	       parse_bound("--to", options->to, &range->to, error);
}

bool time_range_split(const TimeRange *range, const char *option, const char *time,
                      TimeRange parts[2], GError **error)
{
	parts[0] = parts[1] = *range;
	if (range->from.kind == TIME_OPEN)
		parts[0].from = (TimeBound){ TIME_AFTER_START, 0 };
	if (!parse_bound(option, time, &parts[0].to, error))
		return false;
	parts[1].from = parts[0].to;
	parts[0].cut_by = parts[1].cut_by = option;
	return true;
}

bool time_range_is_everything(const TimeRange *range)
{
	return range->from.kind == TIME_OPEN && range->to.kind == TIME_OPEN;
}

bool time_range_is_relative(const TimeRange *range)
{
	return range->from.kind > TIME_ABSOLUTE || range->to.kind > TIME_ABSOLUTE;
}

/* When the local clock shows this time of day: last within the span, or else nearest to it. */
static int64_t find_time_of_day(int64_t of_day_ns, TimeSpan span)
{
	time_t end = span.to_ns / NS_PER_SECOND;
	int seconds = (int)(of_day_ns / NS_PER_SECOND);
	int64_t best = 0, best_distance = INT64_MAX;

	for (int day = -2; day <= 1; day++) {
		/* When summer time ends, an hour comes twice; when it begins, one never comes. */
		for (int summer = 0; summer <= 1; summer++) {
			struct tm clock;

			localtime_r(&end, &clock);
			clock.tm_mday += day;
			clock.tm_hour = seconds / 3600;
			clock.tm_min = seconds / 60 % 60;
			clock.tm_sec = seconds % 60;
			clock.tm_isdst = summer;
			int64_t ns = mktime(&clock) * NS_PER_SECOND;
			int64_t distance = MAX(0, MAX(span.from_ns - ns, ns - span.to_ns));
			if (clock.tm_isdst == summer &&
			    (distance < best_distance ||
			     (distance == best_distance && ns > best))) {
				best = ns;
				best_distance = distance;
			}
		}
	}
	return best;
}

static int64_t resolve_bound(TimeBound bound, TimeSpan recorded, int64_t if_open)
{
	switch (bound.kind) {
	case TIME_ABSOLUTE:
		return bound.ns;
	case TIME_AFTER_START:
		return recorded.from_ns + bound.ns;
	case TIME_BEFORE_END:
		/* The end itself is inside. A file that grows meanwhile adds nothing. */
		return bound.ns ? recorded.to_ns - bound.ns : recorded.to_ns + 1;
	case TIME_OF_DAY:
		return find_time_of_day(bound.ns, recorded);
	default:
		return if_open;
	}
}

bool time_range_resolve(const TimeRange *range, TimeSpan recorded, TimeSpan *selected,
                        GError **error)
{
	if (time_range_is_everything(range)) {
		*selected = (TimeSpan){ INT64_MIN, INT64_MAX };
		return true;
	}
	recorded.from_ns = CLAMP(recorded.from_ns, 0, LATEST_NS);
	recorded.to_ns = CLAMP(recorded.to_ns, 0, LATEST_NS);
	int64_t from = resolve_bound(range->from, recorded, 0);
	int64_t to = resolve_bound(range->to, recorded, INT64_MAX);

	/* In days of recording that end at 14:05, "14:00 to 14:10" does not end yesterday. */
	if (range->to.kind == TIME_OF_DAY && from - to > NS_PER_DAY / 2 && to >= recorded.from_ns)
		to = find_time_of_day(range->to.ns, (TimeSpan){ from, from });
	if (range->cut_by && from >= to)
		return fail(error, ERROR_USAGE, "%s must lie inside the time that is selected",
		            range->cut_by);
	if (range->from.kind != TIME_OPEN && from >= to)
		return fail(error, ERROR_USAGE, "--from must be earlier than --to");
	/* A sample with no time has time 0, and is in no range. */
	*selected = (TimeSpan){ MAX(from, 1), to };
	return true;
}

static char *format_local(int64_t ns, const char *format)
{
	g_autoptr(GDateTime) second = g_date_time_new_from_unix_local(ns / NS_PER_SECOND);
	g_autoptr(GDateTime) time = g_date_time_add(second, ns % NS_PER_SECOND / NS_PER_US);

	return g_date_time_format(time, format);
}

char *time_format_rfc3339(int64_t ns)
{
	return format_local(ns, "%Y-%m-%dT%H:%M:%S.%f%:z");
}

/* The time of day in milliseconds, between two formats. */
static void append_time(GString *text, int64_t ns, const char *before, const char *after)
{
	g_autofree char *prefix = format_local(ns, before);
	g_autofree char *clock = format_local(ns, "%H:%M:%S.%f");
	g_autofree char *suffix = format_local(ns, after);

	g_string_append_printf(text, "%s%.*s%s", prefix, (int)strlen("00:00:00.000"), clock,
	                       suffix);
}

static bool agree_in(TimeSpan span, const char *format)
{
	g_autofree char *from = format_local(span.from_ns, format);
	g_autofree char *to = format_local(span.to_ns, format);

	return g_str_equal(from, to);
}

char *time_span_describe(TimeSpan span)
{
	GString *text = g_string_new(NULL);
	bool one_zone = span.to_ns && agree_in(span, ZONE_FORMAT);

	append_time(text, span.from_ns, "%F ", one_zone ? "" : ZONE_FORMAT);
	if (span.to_ns)
		append_time(text, span.to_ns, agree_in(span, "%F") ? " to " : " to %F ",
		            ZONE_FORMAT);
	return g_string_free(text, FALSE);
}
