/* The threads that the report's picker offers. Past a limit, the smallest are merged. */
#include "converter/export/html/parts.h"

#include "converter/profile/fleet.h"

typedef struct {
	int64_t weight;
	ThreadId id;
} Use;

static int compare_uses(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
	const Use *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

/* The interner keeps id 0 for "none", so the index of any thread, even a blank one, is id - 1. */
static uint32_t index_of(ReportThreads *threads, Thread thread)
{
	return interner_add(&threads->threads, &thread, NULL) - 1;
}

/* A new array by ThreadId. A click on a stall chooses its thread, however small. */
static bool *find_stalled(const Profile *profile, uint32_t most_stalls)
{
	const GArray *stalls = profile->timeline ? profile->timeline->stalls : NULL;
	bool *is_stalled = g_new0(bool, profile->threads.count + 1);

	for (guint i = 0; stalls && i < MIN(stalls->len, most_stalls); i++)
		is_stalled[profile_sample(profile, g_array_index(stalls, Stall, i).sample).thread] =
			true;
	return is_stalled;
}

ReportThreads report_threads_choose(const ReportSource *source, const ReportLimits *limits)
{
	const Profile *profile = source->profile;
	uint32_t count = profile->threads.count + 1;
	g_autofree Use *uses = g_new0(Use, count);
	g_autofree bool *is_stalled = find_stalled(profile, limits->stalls);
	g_auto(Interner) kept_processes;
	ReportThreads threads = { .indexes = g_new0(uint32_t, count) };

	interner_init(&kept_processes, 2 * sizeof(uint32_t));
	interner_init(&threads.threads, sizeof(Thread));
	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		ThreadId id = profile_sample(profile, sample).thread;

		uses[id] = (Use){ uses[id].weight + source->weights[sample], id };
	}
	g_qsort_with_data(uses, (int)count, sizeof(Use), compare_uses, NULL);
	for (uint32_t i = 0; i < count && uses[i].weight; i++) {
		Thread thread = profile_thread(profile, uses[i].id);
		const uint32_t process[] = { thread.pid, thread.host };
		bool is_kept = i < limits->threads || is_stalled[uses[i].id];

		if (is_kept)
			interner_add(&kept_processes, process, NULL);
		else if (thread.pid && interner_find(&kept_processes, process))
			thread = (Thread){ thread.pid, REPORT_OTHER_THREADS, thread.process_name, 0,
				           thread.host };
		else
			thread = (Thread){ .pid = REPORT_OTHER_PROCESSES };
		threads.indexes[uses[i].id] = index_of(&threads, thread);
		threads.is_merged |= !is_kept;
	}
	return threads;
}

void report_threads_clear(ReportThreads *threads)
{
	interner_clear(&threads->threads);
	g_free(threads->indexes);
}

static char *name_task(const char *name, const char *id_kind, uint32_t id)
{
	if (id == UINT32_MAX)
		return g_strdup("the others");
	if (id)
		return g_strdup_printf("%s%s(%s %u)", name, *name ? " " : "", id_kind, id);
	return g_strdup(*name ? name : "unknown");
}

static void put_on_host(ReportWriter *writer, const Profile *profile, StringId host,
                        const char *key, char *taken_text)
{
	g_autofree char *text = taken_text, *placed = fleet_name_on_host(profile, text, host);

	report_put_text(writer, key, placed);
}

void report_write_threads(ReportWriter *writer, const Profile *profile,
                          const ReportThreads *threads)
{
	json_open_list(writer->json, "threads");
	for (uint32_t id = 1; id <= threads->threads.count; id++) {
		const Thread *thread = interner_key(&threads->threads, id);
		const char *process = profile_string(profile, thread->process_name);
		const char *name = thread->name ? profile_string(profile, thread->name) : process;

		json_open_object(writer->json, NULL);
		/* A comparison, for one, knows processes only by name. */
		put_on_host(writer, profile, thread->host, "processKey",
		            thread->pid ? g_strdup_printf("p%u", thread->pid)
		                        : g_strdup_printf("n%s", process));
		put_on_host(writer, profile, thread->host, "process",
		            name_task(process, "pid", thread->pid));
		put_on_host(writer, profile, thread->host, "name",
		            name_task(name, "tid", thread->tid));
		json_close_object(writer->json);
	}
	json_close_list(writer->json);
}
