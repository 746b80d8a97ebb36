/*
 * Each process's resident size. The work for a block is bounded, however many there are: it reads
 * those that have run or changed, in the order in which they did, and a few of all in turn.
 */
#include "agent/process/procfs.h"
#include "agent/source/source.h"

enum { MOST_ACTIVE = 96, MOST_IN_TURN = 64 }; /* for each block */

typedef struct {
	char name[TASK_NAME_SIZE]; /* as it was last written, like the two below */
	uint64_t kib;
	uint64_t segment;
	bool is_queued;
	bool may_be_renamed;
} Resident;

typedef struct {
	const SourceHost *host;
	GHashTable *known; /* of Resident, by PID */
	GQueue active;     /* of PIDs */
	GQueue in_turn;
} Residents;

static void *start(const SourceHost *host, G_GNUC_UNUSED GError **error)
{
	Residents residents = { host, .known = g_hash_table_new_full(NULL, NULL, NULL, g_free) };

	return g_memdup2(&residents, sizeof residents);
}

static void free_residents(void *state)
{
	Residents *residents = state;

	g_hash_table_unref(residents->known);
	g_queue_clear(&residents->active);
	g_queue_clear(&residents->in_turn);
	g_free(residents);
}

static Resident *find(Residents *residents, pid_t pid)
{
	return g_hash_table_lookup(residents->known, GINT_TO_POINTER(pid));
}

static Resident *find_or_add(Residents *residents, pid_t pid)
{
	Resident *resident = find(residents, pid);

	if (resident)
		return resident;
	resident = g_memdup2(&(Resident){ .may_be_renamed = true }, sizeof *resident);
	g_hash_table_insert(residents->known, GINT_TO_POINTER(pid), resident);
	return resident;
}

static void queue(Residents *residents, Resident *resident, pid_t pid)
{
	if (!resident->is_queued)
		g_queue_push_tail(&residents->active, GINT_TO_POINTER(pid));
	resident->is_queued = true;
}

static void take_sample(void *state, const RawSample *raw, G_GNUC_UNUSED SampleToWrite *sample)
{
	pid_t pid = (pid_t)raw->header->pid;

	if (raw->header->user_count)
		queue(state, find_or_add(state, pid), pid);
}

static void observe(void *state, const ProcessEvent *event)
{
	bool renames = event->kind == EVENT_FORK || event->kind == EVENT_EXEC ||
	               event->kind == EVENT_RENAME;
	Resident *resident = renames || event->kind == EVENT_EXIT ? find(state, event->pid) : NULL;

	if (!resident)
		return;
	resident->may_be_renamed |= renames;
	queue(state, resident, event->pid);
}

static void write_size(const Residents *residents, pid_t pid, Resident *resident, uint64_t kib)
{
	TraceWriter *writer = residents->host->tally->writer;
	uint64_t segment = trace_writer_segment_number(writer);

	if (kib != resident->kib || (kib && segment != resident->segment))
		trace_writer_add_resident(writer, &(TraceResident){ pid, kib, resident->name });
	resident->kib = kib;
	resident->segment = segment;
}

static void follow_name(const Residents *residents, pid_t pid, Resident *resident)
{
	g_autofree char *name = resident->may_be_renamed ? procfs_name(pid) : NULL;

	resident->may_be_renamed = false;
	if (!name || g_str_equal(name, resident->name))
		return;
	write_size(residents, pid, resident, 0);
	g_strlcpy(resident->name, name, sizeof resident->name);
}

static bool is_alive(const Residents *residents, pid_t pid)
{
	const Process *process = process_table_find(residents->host->processes, pid);

	return process && !process->is_gone && !process->is_launcher;
}

/* Gives false if the process is known to be gone, which takes no reading. */
static bool look(Residents *residents, pid_t pid, Resident *resident)
{
	bool is_read = is_alive(residents, pid);
	uint64_t kib = is_read ? procfs_resident_kib(pid) : 0;

	if (kib)
		follow_name(residents, pid, resident);
	write_size(residents, pid, resident, kib);
	if (!kib && !resident->is_queued)
		g_hash_table_remove(residents->known, GINT_TO_POINTER(pid));
	return is_read;
}

static void look_at_active(Residents *residents)
{
	for (unsigned read = 0; read < MOST_ACTIVE && residents->active.length;) {
		pid_t pid = GPOINTER_TO_INT(g_queue_pop_head(&residents->active));
		Resident *resident = find(residents, pid);

		resident->is_queued = false;
		read += look(residents, pid, resident);
	}
}

static void begin_round(Residents *residents)
{
	g_autoptr(GList) processes = process_table_list(residents->host->processes);

	for (const GList *link = processes; link; link = link->next)
		find_or_add(residents, ((const Process *)link->data)->pid);
	GList *pids = g_hash_table_get_keys(residents->known);

	residents->in_turn =
		(GQueue){ pids, g_list_last(pids), g_hash_table_size(residents->known) };
}

/* The kernel can take pages from a process that never runs, and each segment stands alone. */
static void look_in_turn(Residents *residents)
{
	if (!residents->in_turn.length)
		begin_round(residents);
	for (unsigned read = 0; read < MOST_IN_TURN && residents->in_turn.length;) {
		pid_t pid = GPOINTER_TO_INT(g_queue_pop_head(&residents->in_turn));
		Resident *resident = find(residents, pid);

		if (resident && !resident->is_queued)
			read += look(residents, pid, resident);
	}
}

static void end_block(void *state, G_GNUC_UNUSED int64_t now_ns, G_GNUC_UNUSED bool is_last)
{
	Residents *residents = state;

	if (!budget_is_spent(residents->host->budget))
		look_in_turn(residents);
	look_at_active(residents);
}

static const RecordTaker records[] = { { RAW_CPU, .take = take_sample } };

const Source resident_source = {
	.option = NO_OPTION,
	.start = start,
	.free = free_residents,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.observe = observe,
	.end_block = end_block,
};
