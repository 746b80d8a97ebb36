#include "converter/collect/collector.h"

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/base/service.h"
#include "converter/collect/indexer.h"
#include "converter/collect/intake.h"

#define ROUND_INTERVAL_NS (200 * NS_PER_MS)
#define LONGEST_FILE_NS (3600 * NS_PER_SECOND)
#define COMPLAINT_INTERVAL_NS (60 * NS_PER_SECOND)

enum {
	LARGEST_FILE_SIZE = 8 << 20,
	SMALLEST_FILE_SIZE = 16 << 10,
	/* The files in use take about this fraction of a limit, since they cannot be deleted. */
	FILES_IN_LIMIT = 8,
	OWN_DESCRIPTORS = 16,
	PUSHER_DESCRIPTORS = 48,
	/* At two answers a second, enough for Pyroscope's default limit of 5,000 series. */
	MAX_PUSH_REQUESTS = 256,
	DESCRIPTORS_PER_PUSH_REQUEST = 8,
};

typedef struct {
	const CollectorConfig *config;
	LinkConfig links;
	Hub *hub;
	IntakeContext context;
	Indexer *indexer;
	GHashTable *intakes; /* by run */
	bool has_news;       /* since the last round began */
	bool is_syncing;
	int64_t round_ns;
	int64_t complaint_ns;
} Collector;

static void collector_clear(Collector *collector)
{
	g_clear_pointer(&collector->intakes, g_hash_table_unref);
	indexer_free(collector->indexer);
	syncer_free(collector->context.syncer);
	hub_free(collector->hub);
	pusher_free(collector->context.pusher);
	archive_free(collector->context.archive);
	block_checker_free(collector->context.checker);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Collector, collector_clear)

static bool greet(void *data, Link *link, const Wire__Hello *hello, GError **error)
{
	Collector *collector = data;
	g_autofree char *run =
		archive_name_run((const char *)hello->host.data, hello->host.len, hello->run_id);
	Intake *intake = g_hash_table_lookup(collector->intakes, run);

	if (!intake) {
		intake = intake_new(&collector->context, g_steal_pointer(&run), hello, error);
		if (!intake)
			return false;
		g_hash_table_insert(collector->intakes, intake->stored.run, intake);
	}
	intake_attach(intake, link);
	collector->has_news = true;
	return true;
}

static bool take_frame(void *data, Link *link, WireKind kind, Cursor body, GError **error)
{
	if (kind != WIRE_BLOCK)
		return true;
	((Collector *)data)->has_news = true;
	return intake_take_block(link->owner, body, error);
}

static void note_closed(void *data, Link *link, const GError *reason)
{
	Collector *collector = data;
	Intake *intake = link->owner;

	/* Health checks connect and hang up. */
	if (!link->is_greeted && reason->code == ERROR_ABSENT)
		return;
	if (!intake) {
		log_warning("dropped %s: %s", link->peer, reason->message);
		return;
	}
	if (!intake->has_ended && !intake->write_error)
		log_warning("dropped %s (%s): %s", link->peer, intake->host, reason->message);
	g_hash_table_remove(collector->intakes, intake->stored.run);
}

/* The agent keeps its blocks and tries again, with back-off. */
static void turn_away(Collector *collector, Intake *intake)
{
	if (monotonic_ns() >= collector->complaint_ns) {
		log_warning("not acknowledging blocks: %s", intake->write_error->message);
		collector->complaint_ns = monotonic_ns() + COMPLAINT_INTERVAL_NS;
	}
	link_end(intake->link, intake->write_error->message);
}

static void end_round(Collector *collector)
{
	g_autoptr(GError) failure = NULL;
	GHashTableIter intakes;
	Intake *intake;

	collector->is_syncing = false;
	syncer_finish(collector->context.syncer, &failure);
	g_hash_table_iter_init(&intakes, collector->intakes);
	while (g_hash_table_iter_next(&intakes, NULL, (void **)&intake)) {
		if (intake->link->ending)
			continue;
		if (!failure)
			intake_acknowledge(intake);
		else if (!intake->write_error)
			intake->write_error = g_error_copy(failure);
		if (intake->write_error &&
		    (failure || intake->acknowledged == intake->stored.tail.position.next_sequence))
			turn_away(collector, intake);
	}
}

static void for_each_intake(Collector *collector, void (*act)(Intake *))
{
	GHashTableIter intakes;
	void *intake;

	g_hash_table_iter_init(&intakes, collector->intakes);
	while (g_hash_table_iter_next(&intakes, NULL, &intake))
		act(intake);
}

static void begin_round(Collector *collector)
{
	for_each_intake(collector, intake_begin_sync);
	syncer_start(collector->context.syncer);
	collector->is_syncing = true;
	collector->has_news = false;
}

static void keep_to_limits(Collector *collector)
{
	const ArchiveConfig *limits = &collector->config->archive;
	uint64_t share = (limits->max_size ?: UINT64_MAX) / FILES_IN_LIMIT /
	                 MAX(g_hash_table_size(collector->intakes), 1);

	collector->context.full_size = CLAMP(share, SMALLEST_FILE_SIZE, LARGEST_FILE_SIZE);
	collector->context.full_age_ns =
		MIN((limits->max_age_ns ?: INT64_MAX) / FILES_IN_LIMIT, LONGEST_FILE_NS);
	if (!archive_prune(collector->context.archive))
		for_each_intake(collector, intake_rotate);
}

static void serve(Collector *collector, int signals)
{
	while (!service_should_stop(signals)) {
		if (collector->is_syncing && syncer_is_over(collector->context.syncer))
			end_round(collector);
		if (monotonic_ns() >= collector->round_ns) {
			collector->round_ns = monotonic_ns() + ROUND_INTERVAL_NS;
			keep_to_limits(collector);
			if (collector->context.pusher)
				pusher_watch(collector->context.pusher);
			if (collector->has_news && !collector->is_syncing)
				begin_round(collector);
		}
		indexer_carry_on(collector->indexer);
		hub_serve(collector->hub, collector->round_ns - monotonic_ns());
	}
	end_round(collector);
	begin_round(collector);
	end_round(collector);
}

static unsigned count_push_requests(void)
{
	uint64_t share = service_allow_many_files() / DESCRIPTORS_PER_PUSH_REQUEST;

	return CLAMP(share, 1, MAX_PUSH_REQUESTS);
}

static unsigned count_possible_links(const CollectorConfig *config)
{
	int64_t reserve =
		OWN_DESCRIPTORS + (config->push ? PUSHER_DESCRIPTORS + count_push_requests() : 0);

	return MAX((int64_t)service_allow_many_files() - reserve, 1);
}

bool collector_run(const CollectorConfig *config, GError **error)
{
	auto_fd int signals = service_catch_signals();
	g_auto(Collector) collector = {
		.config = config,
		.links = { .key = config->key,
		           .role = WIRE_RECEIVER,
		           .context = &collector,
		           .greeted = greet,
		           .frame = take_frame,
		           .closed = note_closed },
		.context.checker = block_checker_new(),
		.intakes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
		                                 (GDestroyNotify)intake_free),
	};
	IntakeContext *context = &collector.context;

	if (config->push) {
		context->pusher = pusher_new(config->push, count_push_requests(), error);
		if (!context->pusher)
			return false;
	}
	collector.hub = hub_new(&collector.links, error);
	if (!collector.hub ||
	    !hub_listen(collector.hub, &config->address, count_possible_links(config), error))
		return false;
	context->archive = archive_open(&config->archive, error);
	if (!context->archive)
		return false;
	context->syncer = syncer_new(config->archive.folder, collector.hub);
	collector.indexer = indexer_new(archive_indexes(context->archive), collector.hub);
	hub_watch(collector.hub, signals);
	log_line("listening on %s, %s TLS, and storing in %s", config->address.text,
	         config->key ? "with" : "without", config->archive.folder);
	serve(&collector, signals);
	return true;
}
