/* Takes the samples and side-band lines of perf script's text to the tally. */
#pragma once

#include "converter/import/perf/script/header.h"
#include "converter/import/perf/script/preamble.h"
#include "converter/import/perf/shared/tally.h"
#include "converter/import/shared/text_cache.h"

/* Set the first four, then call script_samples_init(). */
typedef struct {
	Profile *profile;
	PerfTally *tally;
	const ScriptPreamble *preamble;
	bool has_time_deltas;

	TextCache *commands;   /* to StringId */
	GHashTable *events[2]; /* the tally's numbers, by name: without periods, and with */
	GString *event_name;
	uint64_t last_ns;
	bool has_times;
} ScriptSamples;

void script_samples_init(ScriptSamples *samples);
void script_samples_clear(ScriptSamples *samples);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScriptSamples, script_samples_clear)

/* All but its stack. Its event is 0 past PERF_MAX_EVENTS. */
TallySample script_samples_begin(ScriptSamples *samples, const ScriptHeader *header);

/* What --show-lost-events, --show-switch-events and --show-task-events add. */
void script_samples_add_side_band(ScriptSamples *samples, const ScriptHeader *header);
