#include "converter/commands/top/reading.h"

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/text.h"
#include "converter/commands/shared/pipeline.h"
#include "converter/profile/verdict.h"
#include "converter/wording/amounts.h"

/* The latest inventory of a heap may be this much older than the view. */
#define INVENTORY_REACH_NS (20 * NS_PER_SECOND)

Reading *reading_new(const History *history, int64_t last_ns, const ProfileOptions *options,
                     GError **error)
{
	ProfileOptions own = *options;
	Excerpt excerpt;

	if (!history_excerpt(history, last_ns, options->wants_all_held ? INVENTORY_REACH_NS : 0,
	                     &excerpt, error))
		return NULL;
	Reading *reading = g_new0(Reading, 1);

	reading->end_ns = history->end_ns;
	reading->lost = excerpt.lost;
	own.open_input = &excerpt.fd;
	own.is_repeated = true;
	own.range = (TimeRange){ .from = { TIME_ABSOLUTE, .ns = excerpt.from_ns } };
	reading->profile =
		pipeline_load((char *[]){ "the recording", NULL }, &own, &reading->absence);
	fd_clear(&excerpt.fd);
	if (!reading->profile)
		return reading;
	g_autoptr(Assessment) assessment = assessment_new(reading->profile);

	reading->lost = reading->profile->quality.lost;
	reading->faults =
		reading->profile->samples.count ? verdict_faults(assessment) : g_new0(char *, 1);
	reading->ranking = ranking_new(reading->profile,
	                               profile_options_for_export(options, reading->profile));
	return reading;
}

void reading_free(Reading *reading)
{
	if (!reading)
		return;
	ranking_free(reading->ranking);
	profile_free(reading->profile);
	g_strfreev(reading->faults);
	g_clear_error(&reading->absence);
	g_free(reading);
}

char *reading_describe(const Reading *reading)
{
	const Ranking *ranking = reading->ranking;
	g_autoptr(GDateTime) time =
		g_date_time_new_from_unix_local(reading->end_ns / NS_PER_SECOND);
	g_autofree char *clock = g_date_time_format(time, "%H:%M:%S");
	g_autoptr(GString) line = g_string_new(clock);

	if (ranking) {
		g_autofree char *amount =
			describe_total(ranking->profile, ranking->metric, ranking->whole);

		g_string_append_printf(line, "  %s", amount);
		if (profile_metric(ranking->profile, ranking->metric)->topic != TOPIC_HELD)
			g_string_append_printf(
				line, " in the last %s",
				format_duration(profile_covered_ns(ranking->profile)).text);
	} else {
		g_string_append_printf(line, "  %s", reading->absence->message);
	}
	if (ranking && ranking->whole)
		g_string_append_printf(
			line, ", %s truncated",
			format_share(ranking_truncated(ranking), ranking->whole).text);
	if (ranking || reading->lost)
		g_string_append_printf(line, ", %s lost", format_count(reading->lost).text);
	return text_printable(line->str);
}
