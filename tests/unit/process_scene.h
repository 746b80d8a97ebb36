/*
 * A process table whose events come from the test. They have real times, since the table reads the
 * clock. Addresses and offsets are in pages, and the files 'a' to 'c' are this program's own.
 */
#pragma once

#include "tests/unit/unit.h"

#include <unistd.h>

#include "agent/process/process_table.h"
#include "agent/process/procfs.h"
#include "common/base/clock.h"

enum { PAGE = 4096, FILE_COUNT = 3, ANONYMOUS = 'j' };

/* No real process has such a PID. The first is a target. */
enum { FIRST = 1 << 22, SECOND, THIRD, PID_LIMIT = FIRST + 64 };

typedef struct {
	MappedRange files[FILE_COUNT];
	unsigned file_count;
	GArray *unread;
	int64_t last_ns;
	GArray *forgotten; /* PIDs */
	GArray *observed;  /* times */
	PidSet targets;
	EventQueue queue;
	ModuleTable *modules;
	ProcessTable *table;
} Scene;

static inline void take_file(void *context, const MappedRange *range)
{
	Scene *scene = context;

	if (range->inode && scene->file_count < FILE_COUNT) {
		scene->files[scene->file_count] = *range;
		scene->files[scene->file_count++].path = g_strdup(range->path);
	}
}

/* Newest first, since a reader promises no order. */
static inline void read_events(void *context, GArray *events)
{
	GArray *unread = ((Scene *)context)->unread;

	for (guint i = unread->len; i-- > 0;)
		g_array_append_val(events, g_array_index(unread, ProcessEvent, i));
	g_array_set_size(unread, 0);
}

static inline void note_forgotten(void *scene, pid_t pid)
{
	g_array_append_val(((Scene *)scene)->forgotten, pid);
}

static inline void note_observed(void *scene, const ProcessEvent *event)
{
	g_array_append_val(((Scene *)scene)->observed, event->time_ns);
}

static inline Scene *scene_new(bool follows_children)
{
	Scene *scene = g_new0(Scene, 1);

	procfs_read_mappings(getpid(), take_file, scene);
	assert_int_equal(scene->file_count, FILE_COUNT);
	scene->unread = g_array_new(FALSE, FALSE, sizeof(ProcessEvent));
	scene->forgotten = g_array_new(FALSE, FALSE, sizeof(pid_t));
	scene->observed = g_array_new(FALSE, FALSE, sizeof(int64_t));
	scene->targets.words = g_new0(uint64_t, PID_LIMIT / 64);
	pid_set_add(&scene->targets, FIRST);
	event_queue_init(&scene->queue, read_events, scene);
	scene->modules = module_table_new();
	scene->table = process_table_new(&(ProcessTableConfig){
		.modules = scene->modules,
		.events = &scene->queue,
		.targets = &scene->targets,
		.follows_children = follows_children,
		.forget_code = note_forgotten,
		.observe = note_observed,
		.context = scene,
	});
	return scene;
}

/* Every test ends by showing that the table lets go of all its modules. */
static inline void scene_finish(Scene *scene)
{
	process_table_free(scene->table);
	for (uint32_t id = module_table_reserve_id(scene->modules); id > 0; id--) {
		const HostModule *module = module_table_find(scene->modules, id);

		assert_int_equal(module ? module->users : 0, 0);
		assert_false(module && module->kind == MODULE_FILE && module_is_open(module));
	}
	module_table_free(scene->modules);
	event_queue_refill(&scene->queue);
	event_queue_clear(&scene->queue);
	for (int i = 0; i < FILE_COUNT; i++)
		g_free(scene->files[i].path);
	g_array_unref(scene->unread);
	g_array_unref(scene->forgotten);
	g_array_unref(scene->observed);
	g_free(scene->targets.words);
	g_free(scene);
}

/* A moment after all earlier ones, and after all that the table has done. */
static inline int64_t next_moment(Scene *scene)
{
	int64_t start_ns = monotonic_ns();

	while ((scene->last_ns = monotonic_ns()) == start_ns)
		;
	return scene->last_ns;
}

static inline bool catch_up(Scene *scene)
{
	return process_table_advance(scene->table, next_moment(scene));
}

/* These give the event's time. */
static inline int64_t emit(Scene *scene, ProcessEvent event)
{
	event.time_ns = next_moment(scene);
	event.tid = event.tid ?: event.pid;
	g_array_append_val(scene->unread, event);
	return event.time_ns;
}

static inline int64_t emit_plain(Scene *scene, ProcessEventKind kind, pid_t pid)
{
	return emit(scene, (ProcessEvent){ .kind = kind, .pid = pid });
}

static inline int64_t emit_fork(Scene *scene, pid_t parent, pid_t child)
{
	return emit(scene,
	            (ProcessEvent){ .kind = EVENT_FORK, .pid = child, .parent_pid = parent });
}

static inline int64_t emit_thread(Scene *scene, ProcessEventKind kind, pid_t pid)
{
	return emit(scene, (ProcessEvent){
				   .kind = kind, .pid = pid, .tid = PID_LIMIT, .parent_pid = pid });
}

static inline int64_t emit_map(Scene *scene, pid_t pid, uint64_t start, uint64_t end, char file,
                               uint64_t offset)
{
	MappedRange range =
		file == ANONYMOUS ? (MappedRange){ .path = "//anon" } : scene->files[file - 'a'];

	range.start = start * PAGE;
	range.end = end * PAGE;
	range.offset = offset * PAGE;
	range.path = g_strdup(range.path);
	return emit(scene, (ProcessEvent){ .kind = EVENT_MAP, .pid = pid, .range = range });
}

static inline char letter_of(const Scene *scene, const HostModule *module)
{
	for (int i = 0; i < FILE_COUNT; i++)
		if (g_str_equal(module->path, scene->files[i].path))
			return (char)('a' + i);
	return module->kind == MODULE_JIT ? ANONYMOUS : '?';
}

/* How often the process's code was forgotten since the last call. */
static inline unsigned take_forgotten(Scene *scene, pid_t pid)
{
	guint before = scene->forgotten->len;

	for (guint i = before; i-- > 0;)
		if (g_array_index(scene->forgotten, pid_t, i) == pid)
			g_array_remove_index(scene->forgotten, i);
	return before - scene->forgotten->len;
}

/* As "1-3:a+0 3-4:j", or "unknown". */
static inline char *describe_code(const Scene *scene, pid_t pid)
{
	const Process *process = process_table_find(scene->table, pid);
	GString *text = g_string_new(process ? "" : "unknown");

	for (guint i = 0; process && i < process->space.mappings->len; i++) {
		const Mapping *mapping = &g_array_index(process->space.mappings, Mapping, i);

		g_string_append_printf(text, "%s%lu-%lu:%c", i ? " " : "", mapping->start / PAGE,
		                       mapping->end / PAGE, letter_of(scene, mapping->module));
		if (mapping->module->kind == MODULE_FILE)
			g_string_append_printf(text, "+%lu", mapping->offset / PAGE);
	}
	return g_string_free(text, FALSE);
}

#define assert_code(scene, pid, expected) \
	do { \
		g_autofree char *found = describe_code(scene, pid); \
		assert_string_equal(found, expected); \
	} while (0)

static inline HostModule *module_at(const Scene *scene, pid_t pid, uint64_t page)
{
	const Process *process = process_table_find(scene->table, pid);

	assert_non_null(process);
	const Mapping *mapping = address_space_find(&process->space, page * PAGE);
	return mapping ? mapping->module : NULL;
}

/* FIRST runs 'a', at pages 10 to 20. */
static inline Scene *scene_with_program(bool follows_children)
{
	Scene *scene = scene_new(follows_children);

	emit_plain(scene, EVENT_EXEC, FIRST);
	emit_map(scene, FIRST, 10, 20, 'a', 0);
	assert_true(catch_up(scene));
	return scene;
}
