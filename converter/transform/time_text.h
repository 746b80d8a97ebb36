/* A TIME as people type it, and as logs and stacktap print it: docs/commands.md. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Times stop at the year 2116, so that adding a duration cannot overflow. */
#define LATEST_NS (INT64_MAX / 2)

typedef enum {
	TIME_OPEN,
	TIME_ABSOLUTE,
	TIME_AFTER_START,
	TIME_BEFORE_END,
	TIME_OF_DAY,
} TimeKind;

/* All zeros for this machine's. */
typedef struct {
	bool is_fixed;
	int offset_seconds; /* east of UTC */
} Zone;

typedef struct {
	TimeKind kind;
	int64_t ns; /* since 1970, the start, or midnight; or before the end */

	/* Of a time of day. The report gives a month and a day with no year; else they are 0. */
	Zone zone;
	int month;
	int day;
} TimeBound;

/* NULL is TIME_OPEN. `option` names the flag in an error. */
bool time_text_parse(const char *option, const char *text, TimeBound *bound, GError **error);

/*
 * The Unix seconds at which the zone's clock shows what a clock in UTC shows at `shown`, in order.
 * Gives how many: 2 where summer time ends, and 0 where it begins. Both are set in any case.
 */
int zone_find_instants(Zone zone, int64_t shown, int64_t instants[2]);
