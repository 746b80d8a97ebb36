#include "converter/transform/time_range.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/units.h"

#define NS_PER_DAY (86400 * NS_PER_SECOND)
#define ZONE_FORMAT " %Z (%:z)"
#define SKIPPED INT64_MIN

enum { DAYS_TO_A_LEAP_DAY = 4 * 366 };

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
	return time_text_parse("--from", options->from, &range->from, error) &&
	       time_text_parse("--to", options->to, &range->to, error);
}

bool time_range_split(const TimeRange *range, const char *option, const char *time,
                      TimeRange parts[2], GError **error)
{
	parts[0] = parts[1] = *range;
	if (range->from.kind == TIME_OPEN)
		parts[0].from = (TimeBound){ .kind = TIME_AFTER_START };
	if (!time_text_parse(option, time, &parts[0].to, error))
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

static bool is_on_its_date(TimeBound bound, time_t shown)
{
	struct tm date;

	return !bound.month || (gmtime_r(&shown, &date) && date.tm_mon + 1 == bound.month &&
	                        date.tm_mday == bound.day);
}

/*
 * When the clock shows this time of day: last within the span, or else nearest to it. It is
 * SKIPPED if summer time, which jumps over it, begins in the span, and no other day there has it.
 */
static int64_t find_time_of_day(TimeBound bound, TimeSpan span)
{
	int64_t last_day = span.to_ns / NS_PER_DAY, reach = bound.month ? DAYS_TO_A_LEAP_DAY : 3;
	int64_t best = 0, best_distance = INT64_MAX;
	bool is_skipped = false;

	for (int64_t day = last_day - reach; day <= last_day + reach; day++) {
		int64_t shown = day * (NS_PER_DAY / NS_PER_SECOND) + bound.ns / NS_PER_SECOND;
		int64_t instants[2];

		if (!is_on_its_date(bound, shown))
			continue;
		int count = zone_find_instants(bound.zone, shown, instants);

		is_skipped |= !count && instants[0] * NS_PER_SECOND >= span.from_ns &&
		              instants[1] * NS_PER_SECOND <= span.to_ns;
		for (int i = 0; i < count; i++) {
			int64_t ns = instants[i] * NS_PER_SECOND + bound.ns % NS_PER_SECOND;
			int64_t distance = MAX(0, MAX(span.from_ns - ns, ns - span.to_ns));

			if (distance <= best_distance) {
				best = ns;
				best_distance = distance;
			}
		}
	}
	return is_skipped && best_distance ? SKIPPED : best;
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
		return find_time_of_day(bound, recorded);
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

	if (from == SKIPPED || to == SKIPPED)
		return fail(
			error, ERROR_USAGE,
			"the clocks jump over that time of day during the input, as summer time "
			"begins; add its zone, such as +01:00");
	/* In days of recording that end at 14:05, "14:00 to 14:10" does not end yesterday. */
	if (range->to.kind == TIME_OF_DAY && !range->to.month && from - to > NS_PER_DAY / 2 &&
	    to >= recorded.from_ns)
		to = find_time_of_day(range->to, (TimeSpan){ from, from });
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
