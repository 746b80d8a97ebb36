#include "converter/collect/pusher.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "converter/collect/push_batch.h"
#include "converter/collect/push_series.h"

#define FAREWELL_NS (5 * NS_PER_SECOND)

enum { MAX_WAITING_JOBS = 100000 };

struct Pusher {
	const PusherConfig *config;
	Pyroscope *server;
	GAsyncQueue *jobs; /* of PushJob, and at last the pusher itself */
	GThread *thread;
	bool has_warned_of_labels;
	uint64_t abandoned; /* jobs, by the thread */
	uint64_t refused;   /* jobs, for a full queue */
};

static void free_job(PushJob *job)
{
	g_free(job->path);
	g_free(job->host);
	g_free(job);
}

static void add_to_batch(Pusher *pusher, PushBatch *batch, const PushJob *job)
{
	g_autoptr(GError) error = NULL;

	if (pyroscope_is_closed(pusher->server))
		pusher->abandoned++;
	else if (!push_batch_add(batch, job, &error))
		log_warning("not pushed to Pyroscope: %s", error->message);
	if (!pusher->has_warned_of_labels && !push_batch_has_all_labels(batch)) {
		pusher->has_warned_of_labels = true;
		log_warning("Pyroscope gets only the first %d labels of %s; give agents fewer",
		            PUSH_MAX_LABELS, job->host);
	}
}

/* The busier it is, the more jobs share one reading of each debug file. */
static void *run(void *data)
{
	Pusher *pusher = data;
	void *job = NULL;

	while (job != pusher) {
		g_autoptr(PushBatch) batch = push_batch_new();

		job = g_async_queue_pop(pusher->jobs);
		while (job && job != pusher) {
			add_to_batch(pusher, batch, job);
			free_job(job);
			job = push_batch_is_full(batch) ? NULL
			                                : g_async_queue_try_pop(pusher->jobs);
		}
		push_batch_send(batch, &pusher->config->symbols, pusher->server);
	}
	return NULL;
}

Pusher *pusher_new(const PusherConfig *config, GError **error)
{
	g_autoptr(Profile) nothing = profile_new();

	/* This checks the options. */
	if (!symbolize(nothing, &config->symbols, error))
		return NULL;
	Pyroscope *server = pyroscope_new(&config->server, error);
	if (!server)
		return NULL;
	Pusher *pusher = g_new(Pusher, 1);
	*pusher = (Pusher){ .config = config, .server = server, .jobs = g_async_queue_new() };
	pusher->thread = g_thread_new("push", run, pusher);
	return pusher;
}

void pusher_free(Pusher *pusher)
{
	if (!pusher)
		return;
	pyroscope_close_at(pusher->server, monotonic_ns() + FAREWELL_NS);
	g_async_queue_push(pusher->jobs, pusher);
	g_thread_join(pusher->thread);
	uint64_t missed = pusher->abandoned + pusher->refused + pyroscope_failures(pusher->server);
	if (missed)
		log_warning("%s of the profiles did not reach Pyroscope; the stored traces have "
		            "their samples",
		            format_count(missed).text);
	g_async_queue_unref(pusher->jobs);
	pyroscope_free(pusher->server);
	g_free(pusher);
}

void pusher_add(Pusher *pusher, const PushJob *job)
{
	PushJob *copy = g_memdup2(job, sizeof *job);

	if (g_async_queue_length(pusher->jobs) < MAX_WAITING_JOBS) {
		g_async_queue_push(pusher->jobs, copy);
		return;
	}
	if (pusher->refused++ % MAX_WAITING_JOBS == 0)
		log_warning("pushing to Pyroscope is too far behind, and profiles are being left "
		            "out; share the agents among more collectors");
	free_job(copy);
}
