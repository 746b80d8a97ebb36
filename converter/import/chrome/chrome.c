/* Imports Chrome's trace event format. */
#include "common/base/units.h"
#include "converter/import/chrome/events.h"
#include "converter/import/importer.h"
#include "converter/import/shared/json.h"
#include "converter/import/shared/remarks.h"

enum { US_TO_NS_DIGITS = 3 };

#define ABSENT INT64_MIN
#define ASYNC_LANE (1ULL << 63)

/* Some writers put names where the numbers belong, so both are kept as text. */
typedef struct {
	StringId pid;
	StringId tid; /* 0 for the process itself */
} Task;

typedef struct {
	Task task;
	char phase;
	StringId name;
	StringId given_name; /* args.name, of metadata */
	uint64_t operation;  /* stands for the category and the ID */
	int64_t time_ns;
	int64_t duration_ns;
} Fields;

typedef struct {
	Profile *profile;
	JsonReader *json;
	GArray *events; /* of ChromeEvent, whose threads are ids in `tasks` at first */
	Interner *tasks;
	GHashTable *task_names;
	uint64_t untimed;
	uint64_t sampled;
	bool is_between_events;
} Import;

static StringId read_string(Import *import)
{
	return profile_add_string(import->profile, json_text(import->json));
}

/* Some writers give every number a point. */
static StringId read_id(Import *import)
{
	bool is_number = json_peek(import->json) == JSON_NUMBER;
	const char *text = json_text(import->json);
	g_autofree char *whole = is_number && text && g_str_has_suffix(text, ".0")
	                                 ? g_strndup(text, strlen(text) - strlen(".0"))
	                                 : NULL;

	return profile_add_string(import->profile, whole ?: text);
}

static void read_field(Import *import, const char *key, Fields *fields)
{
	JsonReader *json = import->json;

	if (g_str_equal(key, "ph")) {
		fields->phase = *(json_text(json) ?: "");
	} else if (g_str_equal(key, "name")) {
		fields->name = read_string(import);
	} else if (g_str_equal(key, "pid")) {
		fields->task.pid = read_id(import);
	} else if (g_str_equal(key, "tid")) {
		fields->task.tid = read_id(import);
	} else if (g_str_equal(key, "ts")) {
		fields->time_ns = json_scaled(json, US_TO_NS_DIGITS, ABSENT);
	} else if (g_str_equal(key, "dur") ||
	           (g_str_equal(key, "tdur") && fields->duration_ns == ABSENT)) {
		fields->duration_ns = json_scaled(json, US_TO_NS_DIGITS, ABSENT);
	} else if (g_str_equal(key, "cat")) {
		fields->operation += 3 * span_id(json_text(json));
	} else if (g_str_equal(key, "id")) {
		fields->operation += span_id(json_text(json));
	} else if (g_str_equal(key, "id2")) {
		json_for_each_key (json, scope)
			fields->operation += span_id(json_text(json));
	} else if (g_str_equal(key, "args") && (!fields->phase || fields->phase == 'M')) {
		json_for_each_key (json, argument)
			if (g_str_equal(argument, "name"))
				fields->given_name = read_string(import);
	}
}

static void name_task(Import *import, Fields fields)
{
	const char *what = profile_string(import->profile, fields.name);

	if (g_str_equal(what, "process_name"))
		fields.task.tid = 0;
	else if (!g_str_equal(what, "thread_name"))
		return;
	g_hash_table_insert(import->task_names,
	                    GUINT_TO_POINTER(interner_add(import->tasks, &fields.task, NULL)),
	                    GUINT_TO_POINTER(fields.given_name));
}

static void add_event(Import *import, Fields fields)
{
	bool is_async = fields.phase == 'b' || fields.phase == 'e';
	ChromeEvent event = { .start_ns = fields.time_ns, .name = fields.name };
	int64_t duration_ns = fields.phase == 'X' ? fields.duration_ns : 0;

	if (event.start_ns < -MAX_TIME_NS / 2 || event.start_ns > MAX_TIME_NS / 2 ||
	    duration_ns < 0 || duration_ns > MAX_TIME_NS / 2) {
		import->untimed++;
		return;
	}
	if (is_async)
		fields.task.tid = profile_add_string(import->profile, "async");
	event.phase =
		fields.phase == 'i' || fields.phase == 'I' ? 'i' : g_ascii_toupper(fields.phase);
	event.end_ns = event.start_ns + duration_ns;
	event.thread = interner_add(import->tasks, &fields.task, NULL);
	event.lane = is_async ? (fields.operation + event.thread) | ASYNC_LANE : event.thread;
	if (import->events->len == MAX_SPANS)
		json_fail(import->json, ERROR_LIMIT,
		          "there are more events than the limit of %s; trace for less long",
		          format_count(MAX_SPANS).text);
	else
		g_array_append_val(import->events, event);
}

static void read_events(Import *import)
{
	json_for_each_item (import->json) {
		Fields fields = { .time_ns = ABSENT, .duration_ns = ABSENT };

		json_for_each_key (import->json, key)
			read_field(import, key, &fields);
		import->is_between_events = json_check(import->json, NULL);
		if (!import->is_between_events || !fields.phase)
			continue;
		if (fields.phase == 'M')
			name_task(import, fields);
		else if (strchr("XBEbeiI", fields.phase))
			add_event(import, fields);
		import->sampled += fields.phase == 'P';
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
			json_for_each_item (import->json)
				import->sampled++;
	}
	import->is_between_events = false;
}

/* Gives the task's number, and its name: from metadata, or else an ID that is no number. */
static uint32_t describe_task(const Import *import, Task task, StringId id, StringId *name)
{
	void *key = GUINT_TO_POINTER(interner_find(import->tasks, &task));
	guint64 number = 0;

	*name = GPOINTER_TO_UINT(g_hash_table_lookup(import->task_names, key));
	if (!g_ascii_string_to_unsigned(profile_string(import->profile, id), 10, 0, UINT32_MAX,
	                                &number, NULL))
		*name = *name ?: id;
	return number;
}

static void resolve_threads(const Import *import)
{
	g_autofree ThreadId *threads = g_new(ThreadId, import->tasks->count + 1);

	for (uint32_t id = 0; id <= import->tasks->count; id++) {
		Task task = *(const Task *)interner_key(import->tasks, id);
		Thread thread = { 0 };

		thread.pid = describe_task(import, (Task){ task.pid, 0 }, task.pid,
		                           &thread.process_name);
		thread.tid = describe_task(import, task, task.tid, &thread.name);
		threads[id] = profile_add_thread(import->profile, thread);
	}
	for (guint i = 0; i < import->events->len; i++) {
		ChromeEvent *event = &g_array_index(import->events, ChromeEvent, i);

		event->thread = threads[event->thread];
	}
}

static bool read_chrome(Input *input, Profile *profile, GError **error)
{
	g_autoptr(JsonReader) json = json_reader_new(&input->source);
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(ChromeEvent));
	g_autoptr(GHashTable) task_names = g_hash_table_new(NULL, NULL);
	g_autoptr(GError) problem = NULL;
	g_auto(Interner) tasks;
	g_auto(SpanTree) tree;
	Import import = { profile, json, events, &tasks, .task_names = task_names };

	interner_init(&tasks, sizeof(Task));
	span_tree_init(&tree, input, profile);
	while (json_next_document(json))
		read_document(&import);
	/* The format lets a bare list of events go without its closing bracket. */
	if (!json_is_cut_short(json) || !import.is_between_events)
		json_check(json, &problem);
	if (problem && problem->code == ERROR_LIMIT)
		return json_check(json, error);
	resolve_threads(&import);
	chrome_events_to_spans(events, &tree);
	g_clear_pointer(&events, g_array_unref);
	remark_count(profile, input, "events with missing or impossible times, left out",
	             import.untimed);
	remark_count(profile, input, "CPU samples or chunks of them, which are not read",
	             import.sampled);
	return span_tree_finish(&tree, problem, error);
}

const Importer chrome_importer = {
	.name = "Chrome trace events",
	.json_paths = (const char *const[]){ "traceEvents", "[].ph", NULL },
	.read_file = read_chrome,
};
