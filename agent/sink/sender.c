#include "agent/sink/sender.h"

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/net/dialer.h"

#define LONGEST_FINISH_NS (30 * NS_PER_SECOND)

enum { MAX_CALLERS = 32 };

struct Sender {
	const SenderConfig *config;
	GThread *thread;

	/* The thread's own, once it runs. */
	LinkConfig links;
	Hub *hub;
	Dialer *dialer;  /* NULL if it listens */
	char *complaint; /* the last one, which is not repeated */
	int64_t progress_ns;
	bool has_warned_of_drops;

	/* Never held while the thread does any input or output. */
	GMutex lock;
	Backlog *backlog;
	Link *receiver; /* the link that has said where to resume */
	bool wants_new_segment;
	int64_t finish_ns; /* when it was told to finish, or 0 */
	int64_t patience_ns;
};

#define LOCK(sender) \
	G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&(sender)->lock)

static bool greet(G_GNUC_UNUSED void *context, G_GNUC_UNUSED Link *link,
                  G_GNUC_UNUSED const Wire__Hello *hello, G_GNUC_UNUSED GError **error)
{
	return true;
}

static bool resume(Sender *sender, Link *link, uint64_t next_sequence, GError **error)
{
	/*
	 * One that knows this run is the same pull, back before its old link was seen to be dead.
	 */
	if (sender->receiver && (sender->receiver == link || !next_sequence))
		return fail(error, ERROR_FAILED, "another pull is connected; end that one first");
	if (sender->receiver)
		link_end(sender->receiver, "a newer connection took over");
	LOCK(sender);
	sender->receiver = backlog_resume(sender->backlog, next_sequence) ? link : NULL;
	return sender->receiver ||
	       fail(error, ERROR_CORRUPT, "the receiver claims blocks that were never sent");
}

static bool acknowledge(Sender *sender, uint64_t next_sequence)
{
	LOCK(sender);
	return backlog_acknowledge(sender->backlog, next_sequence);
}

static void note_progress(Sender *sender)
{
	sender->progress_ns = monotonic_ns();
	if (sender->dialer)
		dialer_hurry(sender->dialer);
	if (sender->complaint)
		log_line("sending to %s again", sender->config->address.text);
	g_clear_pointer(&sender->complaint, g_free);
}

static bool take_frame(void *context, Link *link, WireKind kind, Cursor body, GError **error)
{
	Sender *sender = context;
	uint64_t next_sequence = 0;

	if ((kind == WIRE_RESUME || kind == WIRE_ACK) &&
	    !link_read_position(body, &next_sequence, error))
		return false;
	if (kind == WIRE_RESUME)
		return resume(sender, link, next_sequence, error);
	if (link != sender->receiver)
		return true;
	if (kind == WIRE_ACK && acknowledge(sender, next_sequence))
		note_progress(sender);
	if (kind == WIRE_END_SEGMENT) {
		LOCK(sender);
		sender->wants_new_segment = true;
	}
	return true;
}

static void note_closed(void *context, Link *link, const GError *reason)
{
	Sender *sender = context;

	if (sender->dialer)
		dialer_note_closed(sender->dialer, link);
	else if (reason->code != ERROR_ABSENT)
		log_warning("dropped %s: %s", link->peer, reason->message);
	LOCK(sender);
	if (link == sender->receiver)
		sender->receiver = NULL;
}

Sender *sender_new(const SenderConfig *config, GError **error)
{
	Sender *sender = g_new0(Sender, 1);

	sender->config = config;
	sender->backlog = backlog_new(config->backlog_size);
	g_mutex_init(&sender->lock);
	sender->links = (LinkConfig){ .key = config->key,
		                      .role = WIRE_SENDER,
		                      .host = g_get_host_name(),
		                      .context = sender,
		                      .greeted = greet,
		                      .frame = take_frame,
		                      .closed = note_closed };
	sender->hub = hub_new(&sender->links, error);
	if (!sender->hub ||
	    (config->listens && !hub_listen(sender->hub, &config->address, MAX_CALLERS, error))) {
		sender_free(sender);
		return NULL;
	}
	if (!config->listens)
		sender->dialer = dialer_new(sender->hub, &config->address);
	return sender;
}

void sender_free(Sender *sender)
{
	if (!sender)
		return;
	sender_finish(sender, 0);
	dialer_free(sender->dialer);
	hub_free(sender->hub);
	backlog_free(sender->backlog);
	g_mutex_clear(&sender->lock);
	g_free(sender->complaint);
	g_free(sender);
}

static GBytes *take_block(Sender *sender)
{
	LOCK(sender);
	return backlog_take(sender->backlog);
}

static void send_blocks(Sender *sender)
{
	Link *link = sender->receiver;

	while (link && !link->ending && !link->channel.unsent->len) {
		g_autoptr(GBytes) block = take_block(sender);

		if (!block)
			return;
		link_send(link, WIRE_BLOCK, g_bytes_get_data(block, NULL), g_bytes_get_size(block));
	}
}

static int64_t dial(Sender *sender)
{
	g_autoptr(GError) failure = NULL;
	int64_t wait_ns = dialer_advance(sender->dialer, &failure);

	if (failure && g_strcmp0(failure->message, sender->complaint) != 0) {
		log_warning("cannot send to %s, and will keep trying: %s",
		            sender->config->address.text, failure->message);
		g_free(sender->complaint);
		sender->complaint = g_strdup(failure->message);
	}
	return wait_ns;
}

static bool has_dropped(Sender *sender)
{
	LOCK(sender);
	return backlog_has_dropped(sender->backlog);
}

/* When the thread should end, or INT64_MAX. */
static int64_t find_deadline(Sender *sender)
{
	LOCK(sender);
	if (!sender->finish_ns)
		return INT64_MAX;
	if (backlog_is_delivered(sender->backlog) || !sender->patience_ns)
		return 0;
	return MIN(MAX(sender->finish_ns, sender->progress_ns) + sender->patience_ns,
	           sender->finish_ns + LONGEST_FINISH_NS);
}

static void *run(void *data)
{
	Sender *sender = data;
	bool is_hurried = false;

	for (int64_t deadline_ns; (deadline_ns = find_deadline(sender)) > monotonic_ns();) {
		if (sender->dialer && deadline_ns != INT64_MAX && !is_hurried) {
			is_hurried = true;
			dialer_hurry(sender->dialer);
		}
		if (sender->dialer && !sender->has_warned_of_drops && has_dropped(sender)) {
			sender->has_warned_of_drops = true;
			log_warning("the backlog for %s is full, and its oldest samples are being "
			            "dropped; a larger --backlog lasts longer",
			            sender->config->address.text);
		}
		int64_t wait_ns = sender->dialer ? dial(sender) : INT64_MAX;

		send_blocks(sender);
		hub_serve(sender->hub, MIN(wait_ns, deadline_ns - monotonic_ns()));
	}
	return NULL;
}

bool sender_add(Sender *sender, GBytes *block, GError **error)
{
	LOCK(sender);
	backlog_add(sender->backlog, block);
	hub_wake(sender->hub);
	if (!sender->thread) {
		BlockHeader header;

		block_header_parse(g_bytes_get_data(block, NULL), &header);
		sender->links.run_id = header.run_id;
		sender->thread = g_thread_try_new("sender", run, sender, error);
	}
	return sender->thread != NULL;
}

bool sender_wants_new_segment(Sender *sender)
{
	LOCK(sender);
	bool wants = sender->wants_new_segment;

	sender->wants_new_segment = false;
	return wants;
}

bool sender_has_receiver(Sender *sender)
{
	LOCK(sender);
	return sender->receiver != NULL;
}

BacklogTally sender_finish(Sender *sender, int64_t patience_ns)
{
	if (sender->thread) {
		g_mutex_lock(&sender->lock);
		sender->finish_ns = monotonic_ns();
		sender->patience_ns = patience_ns;
		g_mutex_unlock(&sender->lock);
		hub_wake(sender->hub);
		g_thread_join(g_steal_pointer(&sender->thread));
	}
	return backlog_tally(sender->backlog);
}
