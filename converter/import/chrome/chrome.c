/* Imports Chrome's trace event format. */
#include "converter/import/chrome/events.h"
#include "converter/import/chrome/fields.h"
#include "converter/import/importer.h"
#include "converter/import/shared/json.h"
#include "converter/import/shared/remarks.h"

#define ASYNC_LANE (1ULL << 63)

typedef struct {
	Profile *profile;
	JsonReader *json;
	GArray *events; /* of ChromeEvent, whose threads are ids in `tasks` at first */
	Tasks tasks;
	uint64_t untimed;
	uint64_t stackless;
	V8Events v8_events;
	OwnSamples own_samples;
	bool is_between_events;
} Import;

static Fields read_fields(Import *import)
{
	return chrome_fields_read(&(FieldReader){ import->profile, import->json, &import->v8_events,
	                                          &import->own_samples });
}

static bool is_possible(int64_t time_ns)
{
	return time_ns >= -MAX_TIME_NS / 2 && time_ns <= MAX_TIME_NS / 2;
}

static void add_event(Import *import, Fields fields)
{
	bool is_async = fields.phase == 'b' || fields.phase == 'e';
	ChromeEvent event = { .start_ns = fields.time_ns, .name = fields.name };
	int64_t duration_ns = fields.phase == 'X' ? fields.duration_ns : 0;

	if (!is_possible(event.start_ns) || duration_ns < 0 || duration_ns > MAX_TIME_NS / 2) {
		import->untimed++;
		return;
	}
	if (is_async)
		fields.task.tid = profile_add_string(import->profile, "async");
	event.phase =
		fields.phase == 'i' || fields.phase == 'I' ? 'i' : g_ascii_toupper(fields.phase);
	event.end_ns = event.start_ns + duration_ns;
	event.thread = tasks_add(&import->tasks, fields.task);
	event.lane = is_async ? (fields.operation + event.thread) | ASYNC_LANE : event.thread;
	if (json_has_room(import->json, import->events->len, MAX_SPANS, "events"))
		g_array_append_val(import->events, event);
}

static void add_own_sample(Import *import, const Fields *fields, StringId counter)
{
	own_samples_add(&import->own_samples,
	                (OwnSample){ is_possible(fields->time_ns) ? fields->time_ns : 0,
	                             fields->weight, fields->node,
	                             tasks_add(&import->tasks, fields->task), counter });
}

static void take_event(Import *import, Fields *fields)
{
	const char *name = profile_string(import->profile, fields->name);
	V8EventKind kind = v8_event_kind(name, fields->phase);

	if (fields->phase == 'M')
		tasks_take_metadata(&import->tasks, fields->task, name, fields->given_name);
	else if (strchr("XBEbeiI", fields->phase))
		add_event(import, *fields);
	if (kind != V8_EVENT_NONE)
		v8_events_add(&import->v8_events,
		              (V8Event){ kind, fields->task.pid,
		                         tasks_add(&import->tasks, fields->task), fields->id,
		                         is_possible(fields->time_ns) ? fields->time_ns : 0,
		                         g_steal_pointer(&fields->v8) });
	else if (fields->phase == 'P' && fields->node)
		add_own_sample(import, fields, 0);
	else
		import->stackless += fields->phase == 'P';
}

static void read_events(Import *import)
{
	json_for_each_item (import->json) {
		Fields fields = read_fields(import);

		import->is_between_events = json_check(import->json, NULL);
		if (import->is_between_events && fields.phase)
			take_event(import, &fields);
		v8_profile_free(fields.v8);
	}
}

static void read_samples(Import *import)
{
	json_for_each_item (import->json) {
		Fields fields = read_fields(import);

		if (json_check(import->json, NULL))
			add_own_sample(import, &fields, fields.name);
		v8_profile_free(fields.v8);
	}
}

static void read_document(Import *import)
{
	if (json_peek(import->json) == JSON_ARRAY) {
		read_events(import);
		return;
	}
	json_for_each_key (import->json, key) {
		if (g_str_equal(key, "traceEvents"))
			read_events(import);
		else if (g_str_equal(key, "samples"))
			read_samples(import);
		else if (g_str_equal(key, "stackFrames"))
			own_samples_read_frames(&import->own_samples);
	}
	import->is_between_events = false;
}

static void make_spans(Import *import, const ThreadId *threads, SpanTree *tree)
{
	for (guint i = 0; i < import->events->len; i++) {
		ChromeEvent *event = &g_array_index(import->events, ChromeEvent, i);

		event->thread = threads[event->thread];
	}
	chrome_events_to_spans(import->events, tree);
	g_clear_pointer(&import->events, g_array_unref);
	remark_count(import->profile, tree->input,
	             "events with missing or impossible times, left out", import->untimed);
}

/* Samples go first, and so give the default metric: a trace has them only if they were asked for.
 */
static bool add_to_profile(Import *import, const Input *input, const GError *problem,
                           GError **error)
{
	Profile *profile = import->profile;
	g_autofree ThreadId *threads = tasks_resolve(&import->tasks);
	uint64_t samples = import->v8_events.samples + import->own_samples.list->len;
	g_auto(SpanTree) tree;

	span_tree_init(&tree, input, profile);
	make_spans(import, threads, &tree);
	remark_count(profile, input, "P events with no stack, left out", import->stackless);
	/* The ticks of spans are called `samples` too. */
	if (tree.spans->len && input->options.granularity_ns) {
		remark_count(profile, input, "CPU samples, which --granularity leaves out",
		             samples);
		return span_tree_finish(&tree, problem, error);
	}
	if (!v8_events_observe(&import->v8_events, threads, input, error) ||
	    !own_samples_observe(&import->own_samples, threads, input, error))
		return false;
	if (samples && !tree.spans->len)
		return remark_on_end(profile, problem, samples, "samples", error);
	if (samples)
		remark_count(profile, input,
		             "besides the CPU samples, spans that --metric time shows",
		             tree.spans->len);
	return span_tree_finish(&tree, problem, error);
}

static void import_clear(Import *import)
{
	g_clear_pointer(&import->events, g_array_unref);
	tasks_clear(&import->tasks);
	v8_events_clear(&import->v8_events);
	own_samples_clear(&import->own_samples);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, import_clear)

static bool read_chrome(Input *input, Profile *profile, GError **error)
{
	g_autoptr(JsonReader) json = json_reader_new(&input->source);
	g_autoptr(GError) problem = NULL;
	g_auto(Import) import = { profile, json,
		                  .events = g_array_new(FALSE, FALSE, sizeof(ChromeEvent)) };

	tasks_init(&import.tasks, profile);
	v8_events_init(&import.v8_events, json, profile);
	own_samples_init(&import.own_samples, json, profile);
	while (json_next_document(json))
		read_document(&import);
	/* The format lets a bare list of events go without its closing bracket. */
	if (!json_is_cut_short(json) || !import.is_between_events)
		json_check(json, &problem);
	if (problem && problem->code == ERROR_LIMIT)
		return json_check(json, error);
	return add_to_profile(&import, input, problem, error);
}

const Importer chrome_importer = {
	.name = "Chrome trace events",
	.json_paths = (const char *const[]){ "traceEvents", "[].ph", "stackFrames", NULL },
	.read_file = read_chrome,
};
