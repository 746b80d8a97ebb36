#include "agent/snapshot/snapshots.h"

#include "agent/snapshot/copy.h"
#include "common/base/destination.h"
#include "common/base/fd.h"
#include "common/base/log.h"

typedef struct {
	TriggerHost host;
	void *state;
	int64_t look_ns;
} Armed;

struct Snapshots {
	const SnapshotOptions *options;
	Sink *sink;
	char *working_folder;
	Alarm alarm;
	Schedule *schedule;
	Armed armed[MAX_CONDITIONS];
	size_t armed_count;

	/* The rest is the copier's while it is busy. */
	GThreadPool *copier;
	int is_busy; /* atomic */
	int ring;
};

static void take_firing(void *context, const Firing *firing)
{
	Snapshots *snapshots = context;
	const char *line = schedule_add(snapshots->schedule, firing, monotonic_ns());

	if (line)
		log_line("%s", line);
}

static void copy_ring(void *task, void *context)
{
	Snapshots *snapshots = context;
	g_autoptr(Order) order = task;
	g_autoptr(GError) error = NULL;
	g_autofree char *folder =
		destination_usable_path(snapshots->working_folder, snapshots->options->folder);
	g_autofree char *path = snapshot_write(snapshots->ring, folder, order, &error);

	if (path)
		log_line("wrote %s", path);
	else
		log_warning("%s", error->message);
	fd_clear(&snapshots->ring);
	g_atomic_int_set(&snapshots->is_busy, false);
}

static void arm(Snapshots *snapshots, const Condition *condition, const ProcessTable *processes)
{
	Armed *armed = &snapshots->armed[snapshots->armed_count++];

	armed->host = (TriggerHost){ *condition, processes, &snapshots->alarm };
	armed->state = condition->trigger->start(&armed->host);
	armed->look_ns = condition->trigger->look ? 0 : INT64_MAX;
}

Snapshots *snapshots_new(const SnapshotOptions *options, Sink *sink, const ProcessTable *processes)
{
	Snapshots *snapshots = g_new(Snapshots, 1);
	g_autoptr(GError) error = NULL;

	*snapshots = (Snapshots){ .options = options,
		                  .sink = sink,
		                  .working_folder = g_get_current_dir(),
		                  .alarm = { take_firing, snapshots },
		                  .schedule = schedule_new() };
	if (!options->folder)
		return snapshots;
	if (!snapshot_check_folder(options->folder, &error))
		log_warning("snapshots cannot be written in %s for now: %s", options->folder,
		            error->message);
	/* Now, since a host in trouble may have no thread to spare. */
	snapshots->copier = g_thread_pool_new(copy_ring, snapshots, 1, TRUE, NULL);
	for (size_t i = 0; i < options->condition_count; i++)
		if (options->conditions[i].trigger->start)
			arm(snapshots, &options->conditions[i], processes);
	return snapshots;
}

static void begin_copy(Snapshots *snapshots, int64_t now_ns)
{
	Order *order = schedule_take(snapshots->schedule, now_ns);

	if (!order)
		return;
	snapshots->ring = snapshots->sink->open_file(snapshots->sink);
	g_atomic_int_set(&snapshots->is_busy, true);
	if (snapshots->copier)
		g_thread_pool_push(snapshots->copier, order, NULL);
	else
		copy_ring(order, snapshots);
}

static void tell_of_flush(const Snapshots *snapshots)
{
	for (size_t i = 0; i < snapshots->armed_count; i++) {
		const Armed *armed = &snapshots->armed[i];

		if (armed->host.condition.trigger->follow_flush)
			armed->host.condition.trigger->follow_flush(armed->state);
	}
}

void snapshots_free(Snapshots *snapshots)
{
	if (!snapshots)
		return;
	tell_of_flush(snapshots);
	if (snapshots->copier)
		g_thread_pool_free(g_steal_pointer(&snapshots->copier), FALSE, TRUE);
	begin_copy(snapshots, monotonic_ns());
	for (size_t i = 0; i < snapshots->armed_count; i++)
		snapshots->armed[i].host.condition.trigger->free(snapshots->armed[i].state);
	schedule_free(snapshots->schedule);
	g_free(snapshots->working_folder);
	g_free(snapshots);
}

const Alarm *snapshots_alarm(const Snapshots *snapshots)
{
	return &snapshots->alarm;
}

void snapshots_request(Snapshots *snapshots)
{
	if (snapshots->options->folder)
		take_firing(snapshots, &(Firing){ .kind = "signal",
		                                  .condition = "SIGUSR1",
		                                  .time_ns = monotonic_ns() });
	else
		log_warning("SIGUSR1 asks for a snapshot, which needs --ring and --snapshots");
}

int64_t snapshots_due_ns(const Snapshots *snapshots)
{
	int64_t due_ns = INT64_MAX;

	for (size_t i = 0; i < snapshots->armed_count; i++)
		due_ns = MIN(due_ns, snapshots->armed[i].look_ns);
	return due_ns;
}

void snapshots_look(Snapshots *snapshots, int64_t now_ns)
{
	for (size_t i = 0; i < snapshots->armed_count; i++) {
		Armed *armed = &snapshots->armed[i];

		if (now_ns >= armed->look_ns)
			armed->look_ns = armed->host.condition.trigger->look(armed->state, now_ns);
	}
}

void snapshots_take_block(Snapshots *snapshots, GBytes *block)
{
	for (size_t i = 0; i < snapshots->armed_count; i++) {
		const Armed *armed = &snapshots->armed[i];

		if (armed->host.condition.trigger->take_block)
			armed->host.condition.trigger->take_block(armed->state, block);
	}
}

void snapshots_follow_flush(Snapshots *snapshots, int64_t now_ns)
{
	tell_of_flush(snapshots);
	if (now_ns >= schedule_due_ns(snapshots->schedule) &&
	    !g_atomic_int_get(&snapshots->is_busy))
		begin_copy(snapshots, now_ns);
}
