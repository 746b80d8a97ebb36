#include "agent/source/moment/roll.h"

#include <errno.h>
#include <signal.h>

#include "agent/source/kept_sample.h"
#include "agent/source/moment/labels.h"

/*
 * How good a stack is. The first of a process teaches the kernel its code and its runtime, so only
 * a later one is sure to have every frame.
 */
typedef enum { NO_STACK, CUT_STACK, LEARNING_STACK, SURE_STACK } Merit;

/* After how many tries the best is good enough. */
static const unsigned ENOUGH_TRIES[] = { [CUT_STACK] = 8, [LEARNING_STACK] = 4, [SURE_STACK] = 2 };

typedef struct {
	KeptSample sample;
	const char *state;
	int64_t time_ns;
	Merit merit;
	unsigned tries;
} Entry;

struct Roll {
	ModuleTable *modules;
	PidSet wanted;
	guint wanted_count;
	GHashTable *by_tid;
	GPtrArray *entries;
};

static void entry_free(void *entry)
{
	kept_sample_clear(&((Entry *)entry)->sample);
	g_free(entry);
}

Roll *roll_new(ModuleTable *modules, PidSet wanted)
{
	Roll roll = { modules, wanted, 0, g_hash_table_new(NULL, NULL),
		      g_ptr_array_new_with_free_func(entry_free) };

	return g_memdup2(&roll, sizeof roll);
}

void roll_free(Roll *roll)
{
	if (!roll)
		return;
	g_hash_table_unref(roll->by_tid);
	g_ptr_array_unref(roll->entries);
	g_free(roll);
}

void roll_forget_all(Roll *roll)
{
	for (guint i = 0; i < roll->entries->len; i++)
		pid_set_remove(&roll->wanted,
		               (pid_t)((Entry *)roll->entries->pdata[i])->sample.tid);
	roll->wanted_count = 0;
	g_hash_table_remove_all(roll->by_tid);
	g_ptr_array_set_size(roll->entries, 0);
}

static const char *name_state(enum thread_state state)
{
	static const char *const names[] = {
		[THREAD_RUNNING] = "running",   [THREAD_BLOCKED] = "sleep",
		[THREAD_RUNNABLE] = "runnable", [THREAD_THROTTLED] = "throttled",
		[THREAD_GONE] = MOMENT_ENDED,
	};

	return names[state];
}

static const char *state_of(const struct raw_sample *header)
{
	if (header->kind == RAW_CPU)
		return name_state(THREAD_RUNNING);
	if (header->kind == RAW_RUNNABLE)
		return name_state(header->is_throttled ? THREAD_THROTTLED : THREAD_RUNNABLE);
	return header->is_uninterruptible ? "io" : name_state(THREAD_BLOCKED);
}

void roll_add(Roll *roll, const SampleToWrite *thread, enum thread_state state)
{
	void *tid = GUINT_TO_POINTER(thread->thread.tid);

	if (g_hash_table_contains(roll->by_tid, tid))
		return;
	Entry *entry = g_new0(Entry, 1);

	kept_sample_set(&entry->sample, roll->modules, thread);
	entry->sample.end = STACK_NO_USER_PART;
	entry->state = name_state(state);
	entry->time_ns = thread->time_ns;
	g_hash_table_insert(roll->by_tid, tid, entry);
	g_ptr_array_add(roll->entries, entry);
	/* The bit also spares it a second roll call. */
	pid_set_add(&roll->wanted, (pid_t)thread->thread.tid);
	roll->wanted_count += state != THREAD_GONE;
}

static Merit judge(const struct raw_sample *header, const SampleToWrite *sample)
{
	if (sample->end >= STACK_TOO_DEEP)
		return CUT_STACK;
	return header->end == WALK_MISSED || header->runtime_end == WALK_MISSED ? LEARNING_STACK
	                                                                        : SURE_STACK;
}

static bool has_ended(const Entry *entry)
{
	return g_str_equal(entry->state, MOMENT_ENDED);
}

bool roll_offer(Roll *roll, const struct raw_sample *header, const SampleToWrite *sample)
{
	Entry *entry = g_hash_table_lookup(roll->by_tid, GUINT_TO_POINTER(header->tid));
	Merit merit = judge(header, sample);

	if (!entry || !pid_set_has(&roll->wanted, (pid_t)header->tid) || has_ended(entry))
		return false;
	/* The agent may have taken its CPU just to look at it. So it is given time to run. */
	bool was_put_aside = header->kind == RAW_RUNNABLE && !header->is_throttled;
	bool has_run = entry->state == name_state(THREAD_RUNNING);

	if (merit > entry->merit || (merit == entry->merit && !(was_put_aside && has_run))) {
		kept_sample_set(&entry->sample, roll->modules, sample);
		entry->state = state_of(header);
		entry->time_ns = sample->time_ns;
		entry->merit = merit;
	}
	if (++entry->tries >= ENOUGH_TRIES[was_put_aside ? CUT_STACK : entry->merit]) {
		pid_set_remove(&roll->wanted, (pid_t)header->tid);
		roll->wanted_count--;
	}
	return true;
}

guint roll_count(const Roll *roll)
{
	return roll->entries->len;
}

guint roll_count_wanted(const Roll *roll)
{
	return roll->wanted_count;
}

void roll_visit_processes(const Roll *roll, void (*visit)(void *context, const TraceThread *thread),
                          void *context)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < roll->entries->len; i++) {
		const KeptSample *kept = &((const Entry *)roll->entries->pdata[i])->sample;

		if (g_hash_table_add(seen, GUINT_TO_POINTER(kept->pid)))
			visit(context, &(TraceThread){ kept->pid, kept->tid, kept->process_name,
			                               kept->thread_name, kept->unit,
			                               kept->container, NULL, false });
	}
}

static const char *explain_lack(const Entry *entry, const char *cause)
{
	if (has_ended(entry))
		return "it has ended, and is yet to be reaped";
	if (kill((pid_t)entry->sample.tid, 0) < 0 && errno == ESRCH)
		return "it ended before its stack could be read";
	return cause
	               ?: "it moved each time that its stack was read, and no tick of the clock "
	                  "found it";
}

void roll_write(const Roll *roll, TraceWriter *writer, const char *cause)
{
	for (guint i = 0; i < roll->entries->len; i++) {
		const Entry *entry = roll->entries->pdata[i];
		KeptSample sample = entry->sample;
		g_autoptr(GPtrArray) labels = moment_labels_new(
			entry->state, entry->merit ? NULL : explain_lack(entry, cause),
			(const char *const *)sample.labels);

		sample.labels = (char **)labels->pdata;
		kept_sample_write(&sample, writer, SAMPLE_MOMENT, entry->time_ns, 1);
	}
}
