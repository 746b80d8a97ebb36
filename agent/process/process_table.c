#include "agent/process/process_table.h"

#include <errno.h>
#include <signal.h>

#include "agent/process/copied_code.h"
#include "agent/process/procfs.h"
#include "common/base/clock.h"

enum { LOOK_AHEAD = 64 };

struct ProcessTable {
	ProcessTableConfig config;
	GHashTable *processes;
	int64_t now_ns;
	int64_t blind_until_ns; /* events were lost, so nothing is known before this */
	bool is_frugal;
};

static void process_free(void *pointer)
{
	Process *process = pointer;

	address_space_clear(&process->space);
	remains_free(process->remains);
	g_free(process);
}

ProcessTable *process_table_new(const ProcessTableConfig *config)
{
	ProcessTable *table = g_new0(ProcessTable, 1);

	table->config = *config;
	table->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	table->now_ns = monotonic_ns();
	return table;
}

void process_table_free(ProcessTable *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->processes);
	g_free(table);
}

void process_table_set_frugal(ProcessTable *table, bool is_frugal)
{
	table->is_frugal = is_frugal;
}

Process *process_table_find(const ProcessTable *table, pid_t pid)
{
	return g_hash_table_lookup(table->processes, GINT_TO_POINTER(pid));
}

GList *process_table_list(const ProcessTable *table)
{
	return g_hash_table_get_values(table->processes);
}

static void forget_code(const ProcessTable *table, pid_t pid)
{
	table->config.forget_code(table->config.context, pid);
}

static void remove_process(ProcessTable *table, pid_t pid)
{
	if (g_hash_table_remove(table->processes, GINT_TO_POINTER(pid)))
		forget_code(table, pid);
}

static Process *add_process(ProcessTable *table, pid_t pid)
{
	Process *process = g_new0(Process, 1);

	remove_process(table, pid);
	process->pid = pid;
	process->known_since_ns = table->now_ns;
	address_space_init(&process->space, table->config.modules);
	process->space.examines = true;
	g_hash_table_insert(table->processes, GINT_TO_POINTER(pid), process);
	return process;
}

typedef struct {
	Process *process;
	pid_t tid;
	const char *executable;
} Snapshot;

static void add_found_range(void *context, const MappedRange *range)
{
	const Snapshot *snapshot = context;
	MappedFile file = { .range = range, .tid = snapshot->tid };
	const Mapping *mapping = address_space_map(&snapshot->process->space, &file);

	if (mapping && g_strcmp0(range->path, snapshot->executable) == 0)
		mapping->module->is_executable = true;
}

/*
 * /proc shows the present. Takes back what happened since the table's moment, if that can be done.
 */
static bool rewind_snapshot(ProcessTable *table, Process *process)
{
	EventQueue *queue = table->config.events;

	event_queue_refill(queue);
	for (guint i = queue->next; i < queue->events->len; i++) {
		const ProcessEvent *event = &g_array_index(queue->events, ProcessEvent, i);

		if (event->kind == EVENT_GAP)
			return false;
		if (event->pid != process->pid)
			continue;
		if (event->kind == EVENT_EXEC ||
		    (event->kind == EVENT_FORK && event->tid == event->pid))
			return false;
		if (event->kind == EVENT_MAP && event->range.inode)
			address_space_unmap(&process->space, event->range.start, event->range.end);
	}
	return true;
}

static Process *read_process(ProcessTable *table, pid_t pid)
{
	Snapshot snapshot = { .tid = table->is_frugal ? 0 : procfs_live_thread(pid) };

	if (!snapshot.tid)
		return NULL;
	g_autofree char *executable = procfs_executable(snapshot.tid);
	snapshot.executable = executable;
	snapshot.process = add_process(table, pid);
	if (procfs_read_mappings(snapshot.tid, add_found_range, &snapshot) &&
	    rewind_snapshot(table, snapshot.process)) {
		/* At once, as a runtime is known by its file, of which no mapping may be left. */
		copied_code_find_all(&snapshot.process->space, snapshot.tid);
		return snapshot.process;
	}
	remove_process(table, pid);
	return NULL;
}

Process *process_table_track(ProcessTable *table, pid_t pid, uint64_t image)
{
	if (table->now_ns <= table->blind_until_ns)
		return NULL;

	Process *process = process_table_find(table, pid);
	/* Another image with no event: the exec ran on a CPU that had only just come online. */
	if (!process || (image && process->image && image != process->image))
		process = read_process(table, pid);
	else if (process->has_unread_code)
		process = read_process(table, pid) ?: process_table_find(table, pid);
	if (process && image)
		process->image = image;
	return process;
}

bool process_table_examine(ProcessTable *table, pid_t pid, uint64_t address)
{
	Process *process = process_table_find(table, pid);

	return process && !table->is_frugal && copied_code_examine(&process->space, pid, address);
}

static bool apply_fork(ProcessTable *table, const ProcessEvent *event)
{
	Process *parent = process_table_find(table, event->parent_pid);

	if (event->tid != event->pid) {
		Process *process = process_table_find(table, event->pid);

		if (process && process->thread_count)
			process->thread_count++;
		return false;
	}
	remove_process(table, event->pid);
	if (!table->config.follows_children && !pid_set_has(table->config.targets, event->pid))
		return false;
	if (!parent && pid_set_has(table->config.targets, event->pid))
		parent = read_process(table, event->parent_pid);
	if (!parent)
		return false;

	/* So that its children, which may be many and short-lived, inherit the outcome. */
	if (!table->is_frugal)
		copied_code_examine_replacements(&parent->space, parent->pid);
	Process *child = add_process(table, event->pid);
	child->parent_pid = parent->pid;
	child->thread_count = 1;
	child->is_fork = true;
	child->has_unread_code = parent->has_unread_code;
	address_space_inherit(&child->space, &parent->space);
	return true;
}

static bool apply_exec(ProcessTable *table, const ProcessEvent *event)
{
	const Process *before = process_table_find(table, event->pid);
	pid_t parent_pid = before ? before->parent_pid : 0;

	if (!before && !pid_set_has(table->config.targets, event->pid))
		return false;
	Process *process = add_process(table, event->pid);
	process->parent_pid = parent_pid;
	process->thread_count = 1;
	process->awaits_executable = true;
	return true;
}

static void apply_map(ProcessTable *table, Process *process, const ProcessEvent *event)
{
	MappedFile file = { &event->range, event->tid, process->parent_pid, event->time_ns,
		            table->is_frugal };
	const Mapping *mapping = address_space_map(&process->space, &file);

	if (!mapping)
		return;
	if (module_is_unread(mapping->module)) {
		process->has_unread_code = true;
		process->awaits_executable = false;
	}
	if (process->awaits_executable && mapping->module->kind == MODULE_FILE) {
		mapping->module->is_executable = true;
		process->awaits_executable = false;
	}
	if (mapping->replaced_other_code && mapping->mapped_ns == event->time_ns) {
		forget_code(table, process->pid);
		process->stale_until_ns = monotonic_ns();
	}
}

static gboolean forget_process(void *pid, G_GNUC_UNUSED void *process, void *table)
{
	forget_code(table, GPOINTER_TO_INT(pid));
	return TRUE;
}

static void apply_gap(ProcessTable *table)
{
	g_hash_table_foreach_remove(table->processes, forget_process, table);
	/* Up to now the kernel has been walking stacks with mappings that may be wrong. */
	table->blind_until_ns = monotonic_ns();
}

/* Code that is mapped over before the next sample need not be opened, however fast it comes. */
static bool is_soon_covered(const EventQueue *queue, const ProcessEvent *map, int64_t until_ns)
{
	for (guint i = queue->next; i < MIN(queue->events->len, queue->next + LOOK_AHEAD); i++) {
		const ProcessEvent *event = &g_array_index(queue->events, ProcessEvent, i);

		if (event->time_ns > until_ns ||
		    (event->kind == EVENT_FORK && event->parent_pid == map->pid))
			return false;
		if (event->kind == EVENT_MAP && event->pid == map->pid &&
		    event->range.start <= map->range.start && event->range.end >= map->range.end)
			return true;
	}
	return false;
}

static bool apply(ProcessTable *table, const ProcessEvent *event, int64_t until_ns)
{
	Process *process = process_table_find(table, event->pid);

	if (event->kind == EVENT_GAP)
		apply_gap(table);
	if (event->time_ns <= table->blind_until_ns)
		return false;
	if (event->kind == EVENT_FORK)
		return apply_fork(table, event);
	if (event->kind == EVENT_EXEC)
		return apply_exec(table, event);
	if (process && event->kind == EVENT_MAP) {
		if (!is_soon_covered(table->config.events, event, until_ns))
			apply_map(table, process, event);
		return event->range.inode != 0;
	}
	if (process && event->kind == EVENT_EXIT) {
		process->lost_a_thread = true;
		if (process->thread_count && --process->thread_count == 0)
			remove_process(table, event->pid);
	}
	return false;
}

bool process_table_advance(ProcessTable *table, int64_t time_ns)
{
	bool concerned_a_target = false;
	ProcessEvent event;

	while (event_queue_take(table->config.events, time_ns, &event)) {
		table->now_ns = MAX(table->now_ns, event.time_ns);
		table->config.observe(table->config.context, &event);
		concerned_a_target |= apply(table, &event, time_ns);
		process_event_clear(&event);
	}
	table->now_ns = MAX(table->now_ns, time_ns);
	return concerned_a_target;
}

/* A process stays for one more round after its end, for its last samples. */
static gboolean sweep_process(void *pid, void *pointer, void *table)
{
	Process *process = pointer;

	if (process->is_gone)
		return forget_process(pid, process, table);
	process->is_gone = process->lost_a_thread && kill(process->pid, 0) < 0 && errno == ESRCH;
	return FALSE;
}

void process_table_sweep(ProcessTable *table)
{
	g_hash_table_foreach_remove(table->processes, sweep_process, table);
}
