#include "converter/collect/pusher.h"

#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "converter/collect/push_batch.h"
#include "converter/collect/push_labels.h"
#include "converter/symbols/places.h"

#define LAST_DOWNLOADS_NS (2 * NS_PER_SECOND)
#define LAG_WARNING_INTERVAL_NS (60 * NS_PER_SECOND)

enum { MAX_WAITING_JOBS = 100000 };

struct Pusher {
	const PusherConfig *config;
	PushSender *sender;
	DebugServer *debug_server; /* or NULL */
	GAsyncQueue *jobs;         /* of PushJob, and at last the pusher itself */
	GThread *thread;
	_Atomic int64_t batch_ns; /* when the oldest job in hand was added; 0 if there is none */

	/* The thread's. */
	PushHistory *history;
	PushQuota *quota;
	bool has_warned_of_labels;
	uint64_t abandoned; /* jobs and series */

	/* The caller's. */
	uint64_t refused; /* jobs, for a full queue */
	bool is_behind;   /* as the user was last told */
	int64_t lag_warning_ns;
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

	if (!pusher->batch_ns)
		pusher->batch_ns = job->added_ns;
	if (push_sender_is_closed(pusher->sender) || !push_batch_add(batch, job, &error))
		pusher->abandoned++;
	if (error)
		log_warning("not pushed to Pyroscope: %s", error->message);
	if (!pusher->has_warned_of_labels && !push_batch_has_all_labels(batch)) {
		pusher->has_warned_of_labels = true;
		log_warning("Pyroscope gets only the first %d labels of %s; give agents fewer",
		            PUSH_MAX_LABELS, job->host);
	}
}

/* The folders are listed anew, since files come. What is known of debuginfod's servers is kept. */
static void send_batch(Pusher *pusher, PushBatch *batch)
{
	SymbolOptions symbols = pusher->config->symbols;
	g_auto(Places) places = places_make(symbols.sysroot, symbols.debug_dirs, "");

	places.server = pusher->debug_server;
	symbols.places = &places;
	pusher->abandoned += push_batch_send(batch, &symbols, pusher->sender);
	places.server = NULL;
}

/* The busier it is, the more jobs share one reading of each debug file. */
static void *run(void *data)
{
	Pusher *pusher = data;
	void *job = NULL;

	while (job != pusher) {
		g_autoptr(PushBatch) batch = push_batch_new(pusher->history, pusher->quota);

		pusher->batch_ns = 0;
		job = g_async_queue_pop(pusher->jobs);
		push_quota_age(pusher->quota, monotonic_ns());
		while (job && job != pusher) {
			add_to_batch(pusher, batch, job);
			free_job(job);
			job = push_batch_is_full(batch) ? NULL
			                                : g_async_queue_try_pop(pusher->jobs);
		}
		send_batch(pusher, batch);
	}
	return NULL;
}

Pusher *pusher_new(const PusherConfig *config, unsigned max_requests, GError **error)
{
	if (!symbol_options_check(&config->symbols, error))
		return NULL;
	PushSender *sender = push_sender_new(&config->server, max_requests, error);
	if (!sender)
		return NULL;
	Pusher *pusher = g_new(Pusher, 1);
	*pusher = (Pusher){ .config = config,
		            .sender = sender,
		            .debug_server = debug_server_new(config->symbols.debuginfod_url),
		            .jobs = g_async_queue_new(),
		            .history = push_history_new(),
		            .quota = push_quota_new() };
	pusher->thread = g_thread_new("push", run, pusher);
	return pusher;
}

void pusher_free(Pusher *pusher)
{
	if (!pusher)
		return;
	push_sender_begin_closing(pusher->sender);
	if (pusher->debug_server)
		debug_server_close_at(pusher->debug_server, monotonic_ns() + LAST_DOWNLOADS_NS);
	g_async_queue_push(pusher->jobs, pusher);
	g_thread_join(pusher->thread);
	uint64_t missed = pusher->abandoned + pusher->refused + push_sender_finish(pusher->sender);
	if (missed)
		log_warning("%s of the profiles did not reach Pyroscope; the stored traces have "
		            "their samples",
		            format_count(missed).text);
	g_async_queue_unref(pusher->jobs);
	debug_server_free(pusher->debug_server);
	push_history_free(pusher->history);
	push_quota_free(pusher->quota);
	g_free(pusher);
}

void pusher_add(Pusher *pusher, const PushJob *job)
{
	PushJob *copy = g_memdup2(job, sizeof *job);

	copy->added_ns = monotonic_ns();
	if (g_async_queue_length(pusher->jobs) < MAX_WAITING_JOBS) {
		g_async_queue_push(pusher->jobs, copy);
		return;
	}
	if (pusher->refused++ % MAX_WAITING_JOBS == 0)
		log_warning("pushing to Pyroscope is too far behind, and profiles are being left "
		            "out; share the agents among more collectors");
	free_job(copy);
}

void pusher_watch(Pusher *pusher)
{
	int64_t batch_ns = pusher->batch_ns;
	int64_t now_ns = monotonic_ns();
	PushBacklog backlog = push_sender_backlog(pusher->sender);
	int64_t lag_ns = MAX(backlog.lag_ns, batch_ns ? now_ns - batch_ns : 0);

	if (lag_ns > PUSH_INTERVAL_NS && now_ns >= pusher->lag_warning_ns) {
		pusher->is_behind = true;
		pusher->lag_warning_ns = now_ns + LAG_WARNING_INTERVAL_NS;
		log_warning(
			"pushing to Pyroscope is %s behind; %s", format_duration(lag_ns).text,
			backlog.is_held_up
				? "check that server, and its ingestion rate limit"
				: "check debuginfod, or share the agents among more collectors");
	} else if (pusher->is_behind && lag_ns < PUSH_INTERVAL_NS / 2 && !backlog.is_held_up) {
		pusher->is_behind = false;
		log_line("pushing to Pyroscope has caught up");
	}
}
