#include "converter/collect/puller.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/caller.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/base/service.h"
#include "common/base/units.h"
#include "common/net/dialer.h"
#include "converter/collect/block_checker.h"

#define LONGEST_ABSENCE_NS (60 * NS_PER_SECOND)

typedef struct {
	const PullerConfig *config;
	LinkConfig links;
	Hub *hub;
	Dialer *dialer;
	BlockChecker *checker;
	Link *link;              /* once the agent has greeted */
	int64_t absent_since_ns; /* or 0 */

	int fd;
	const char *name;
	bool was_created;
	GError *write_error;
	RunPosition position;
	bool owes_acknowledgement;
	bool has_ended;
	uint64_t size;
	uint64_t samples;
	uint64_t lost;
} Puller;

static void puller_clear(Puller *puller)
{
	dialer_free(puller->dialer);
	hub_free(puller->hub);
	block_checker_free(puller->checker);
	g_clear_error(&puller->write_error);
	if (puller->was_created && !puller->size)
		unlink(puller->name);
	fd_clear(&puller->fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Puller, puller_clear)

static bool open_output(Puller *puller, GError **error)
{
	puller->name = puller->config->output;
	if (g_str_equal(puller->name, "-")) {
		puller->name = "standard output";
		puller->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		return !isatty(puller->fd) ||
		       fail(error, ERROR_USAGE, "a trace is not for a terminal; give -o a file");
	}
	puller->fd = open(puller->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (puller->fd < 0 && errno == EEXIST)
		return fail(error, ERROR_FAILED, "%s exists; choose another name", puller->name);
	if (puller->fd < 0)
		return fail_errno(error, "cannot write %s", puller->name);
	puller->was_created = true;
	caller_give_file(puller->fd);
	return true;
}

static bool greet(void *context, Link *link, const Wire__Hello *hello, G_GNUC_UNUSED GError **error)
{
	Puller *puller = context;

	if (hello->run_id != puller->position.run_id)
		puller->position = (RunPosition){ .run_id = hello->run_id };
	puller->link = link;
	puller->owes_acknowledgement = true;
	link_send_position(link, WIRE_RESUME, puller->position.next_sequence);
	return true;
}

static bool write_block(Puller *puller, Cursor block)
{
	g_autoptr(GBytes) header = trace_open_ended_file_header();
	size_t header_size = puller->size ? 0 : g_bytes_get_size(header);

	if (!service_write(puller->fd, g_bytes_get_data(header, NULL), header_size) ||
	    !service_write(puller->fd, block.data, block.size))
		return fail_errno(&puller->write_error, "cannot write %s", puller->name);
	puller->size += header_size + block.size;
	return true;
}

static bool take_frame(void *context, G_GNUC_UNUSED Link *link, WireKind kind, Cursor body,
                       GError **error)
{
	Puller *puller = context;
	BlockHeader header;

	if (kind != WIRE_BLOCK || puller->write_error)
		return true;
	if (!block_checker_check(puller->checker, body, &puller->position, &header, error))
		return false;
	if (!write_block(puller, body))
		return true;
	run_position_advance(&puller->position, &header);
	puller->samples += header.samples;
	puller->lost += header.lost;
	puller->has_ended = header.flags & BLOCK_LAST_OF_RUN;
	puller->owes_acknowledgement = true;
	if (puller->absent_since_ns)
		log_line("pulling from %s again", puller->config->address.text);
	puller->absent_since_ns = 0;
	dialer_hurry(puller->dialer);
	return true;
}

static void note_closed(void *context, Link *link, G_GNUC_UNUSED const GError *reason)
{
	Puller *puller = context;

	puller->link = NULL;
	dialer_note_closed(puller->dialer, link);
}

static bool acknowledge(Puller *puller, GError **error)
{
	if (puller->write_error) {
		g_propagate_error(error, g_steal_pointer(&puller->write_error));
		return false;
	}
	if (!puller->owes_acknowledgement)
		return true;
	puller->owes_acknowledgement = false;
	if (puller->was_created && fdatasync(puller->fd) < 0)
		return fail_errno(error, "cannot write %s", puller->name);
	if (puller->link)
		link_send_position(puller->link, WIRE_ACK, puller->position.next_sequence);
	return true;
}

/* Until a block has come, a failure is more likely a mistake than an outage. */
static bool bear_failure(Puller *puller, const GError *failure, GError **error)
{
	const char *agent = puller->config->address.text;

	if (failure->code == ERROR_USAGE)
		return fail(error, ERROR_USAGE, "%s", failure->message);
	if (!puller->size)
		return fail(error, ERROR_FAILED, "cannot pull from %s: %s", agent,
		            failure->message);
	if (!puller->absent_since_ns) {
		puller->absent_since_ns = monotonic_ns();
		log_warning("lost %s, and will try again for %s: %s", agent,
		            format_duration(LONGEST_ABSENCE_NS).text, failure->message);
	}
	return true;
}

static bool pull(Puller *puller, int signals, GError **error)
{
	int64_t start_ns = monotonic_ns(), duration_ns = puller->config->duration_ns ?: INT64_MAX;

	for (int64_t now_ns = start_ns;
	     now_ns - start_ns < duration_ns && !puller->has_ended && !service_should_stop(signals);
	     now_ns = monotonic_ns()) {
		g_autoptr(GError) failure = NULL;
		int64_t wait_ns = dialer_advance(puller->dialer, &failure);

		if (failure && !bear_failure(puller, failure, error))
			return false;
		if (puller->absent_since_ns &&
		    now_ns - puller->absent_since_ns > LONGEST_ABSENCE_NS)
			break;
		hub_serve(puller->hub, MIN(wait_ns, duration_ns - (now_ns - start_ns)));
		if (!acknowledge(puller, error))
			return false;
	}
	return true;
}

bool puller_run(const PullerConfig *config, GError **error)
{
	auto_fd int signals = service_catch_signals();
	g_auto(Puller) puller = {
		.config = config,
		.links = { .key = config->key,
		           .role = WIRE_RECEIVER,
		           .context = &puller,
		           .greeted = greet,
		           .frame = take_frame,
		           .closed = note_closed },
		.checker = block_checker_new(),
		.fd = -1,
	};

	puller.hub = hub_new(&puller.links, error);
	if (!puller.hub || !open_output(&puller, error))
		return false;
	puller.dialer = dialer_new(puller.hub, &config->address);
	hub_watch(puller.hub, signals);
	if (!pull(&puller, signals, error))
		return false;
	if (!puller.size)
		return fail(error, ERROR_FAILED, "nothing came from %s; check the address",
		            config->address.text);
	log_line("%s samples, %s lost, %s written", format_count(puller.samples).text,
	         format_count(puller.lost).text, format_size(puller.size).text);
	return !puller.absent_since_ns ||
	       fail(error, ERROR_FAILED, "%s did not come back; %s has what came until then",
	            config->address.text, puller.name);
}
