#include "converter/import/perf/script/samples.h"

#include "converter/import/perf/shared/event_names.h"

void script_samples_init(ScriptSamples *samples)
{
	samples->commands = text_cache_new(sizeof(StringId));
	for (size_t i = 0; i < G_N_ELEMENTS(samples->events); i++)
		samples->events[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	samples->event_name = g_string_new(NULL);
}

void script_samples_clear(ScriptSamples *samples)
{
	text_cache_free(samples->commands);
	for (size_t i = 0; i < G_N_ELEMENTS(samples->events); i++)
		g_hash_table_unref(samples->events[i]);
	g_string_free(samples->event_name, TRUE);
}

static ThreadId thread_of(ScriptSamples *samples, const ScriptHeader *header)
{
	StringId *name = header->command.size ? text_cache_value(samples->commands, header->command)
	                                      : &(StringId){ 0 };

	if (!*name) {
		g_autofree char *command = text_copy(header->command);

		*name = profile_add_string(samples->profile, command);
	}
	return profile_add_thread(samples->profile, (Thread){ header->pid, header->tid, *name,
	                                                      *name, samples->preamble->host });
}

/* `name` is "" if it is unknown. */
static uint32_t add_event(ScriptSamples *samples, const char *name, const ScriptHeader *header)
{
	guint place = 0;
	bool has_period = header->fields & HEADER_PERIOD;
	bool is_clock = has_period && event_name_is_clock(name);
	bool is_declared = g_ptr_array_find_with_equal_func(samples->preamble->events, name,
	                                                    g_str_equal, &place);
	TallyEvent event = { *name ? name : NULL, is_clock,
		             is_clock ? (int64_t)MIN(header->period, INT64_MAX) : 0, !has_period,
		             is_declared ? place + 1 : 0 };

	return perf_tally_add_event(samples->tally, &event);
}

static uint32_t event_of(ScriptSamples *samples, const ScriptHeader *header)
{
	const GPtrArray *declared = samples->preamble->events;
	GString *name = g_string_truncate(samples->event_name, 0);

	if (header->event.size)
		g_string_append_len(name, header->event.start, (gssize)header->event.size);
	else if (declared->len == 1)
		g_string_append(name, declared->pdata[0]);
	/* A stray line looks like a header with neither, and must not speak for those with a
	 * period. */
	GHashTable *events = samples->events[!!(header->fields & HEADER_PERIOD)];
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(events, name->str));
	if (number)
		return number;
	number = add_event(samples, name->str, header);
	if (number)
		g_hash_table_insert(events, g_strdup(name->str), GUINT_TO_POINTER(number));
	return number;
}

static int64_t time_of(ScriptSamples *samples, const ScriptHeader *header)
{
	if (!(header->fields & HEADER_TIME))
		return 0;
	samples->has_times = true;
	/* A step back is printed as a number that wraps around. */
	samples->last_ns = header->time_ns + (samples->has_time_deltas ? samples->last_ns : 0);
	if (samples->last_ns > PERF_LATEST_NS)
		return 0;
	/*
	 * --reltime begins at 0, which would mean no time, as it does in lines that perf makes up.
	 */
	return (int64_t)samples->last_ns ?: !header->side_band.size;
}

TallySample script_samples_begin(ScriptSamples *samples, const ScriptHeader *header)
{
	TallySample sample = { .event = event_of(samples, header) };

	sample.thread = thread_of(samples, header);
	sample.time_ns = time_of(samples, header);
	sample.period = header->fields & HEADER_PERIOD ? header->period : 1;
	return sample;
}

void script_samples_add_side_band(ScriptSamples *samples, const ScriptHeader *header)
{
	Text rest = header->side_band, kind = text_take_first_word(&rest);
	Text detail = text_take_first_word(&rest), more = text_take_first_word(&rest);
	int64_t time_ns = time_of(samples, header);
	uint64_t count;
	TaskChange change;

	if (text_is(kind, "PERF_RECORD_LOST") && script_parse_number(more, 10, &count))
		perf_tally_loss(samples->tally, count, time_ns);
	if (text_starts_with(kind, "PERF_RECORD_EXIT"))
		change = TASK_EXITS;
	else if (!text_starts_with(kind, "PERF_RECORD_SWITCH"))
		return;
	else if (text_is(detail, "IN"))
		change = TASK_RUNS;
	else
		change = text_is(more, "preempt") ? TASK_IS_PREEMPTED : TASK_BLOCKS;
	perf_tally_change(samples->tally, thread_of(samples, header), change, time_ns);
}
