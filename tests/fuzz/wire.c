/* What a peer sends to a collector, up to the point where a block would be stored. */
#include <sys/epoll.h>
#include <sys/socket.h>

#include "common/base/fd.h"
#include "common/net/link.h"
#include "converter/collect/block_checker.h"
#include "tests/fuzz/targets.h"

enum { MAX_SENT_SIZE = 64 << 10 }; /* a socket takes this much before it is read */

typedef struct {
	BlockChecker *checker;
	RunPosition position;
} Receiver;

static bool take_greeting(void *receiver, G_GNUC_UNUSED Link *link, const Wire__Hello *hello,
                          G_GNUC_UNUSED GError **error)
{
	((Receiver *)receiver)->position.run_id = hello->run_id;
	return true;
}

static bool take_frame(void *context, G_GNUC_UNUSED Link *link, WireKind kind, Cursor body,
                       GError **error)
{
	Receiver *receiver = context;
	BlockHeader header;
	uint64_t sequence;

	if (kind != WIRE_BLOCK)
		return link_read_position(body, &sequence, error);
	if (!block_checker_check(receiver->checker, body, &receiver->position, &header, error))
		return false;
	run_position_advance(&receiver->position, &header);
	return true;
}

void fuzz_wire(const FuzzInput *input)
{
	g_autoptr(BlockChecker) checker = block_checker_new();
	Receiver receiver = { .checker = checker };
	LinkConfig config = { .role = WIRE_RECEIVER,
		              .context = &receiver,
		              .greeted = take_greeting,
		              .frame = take_frame };
	auto_fd int epoll_fd = epoll_create1(0);
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
		g_error("no socket pair");
	auto_fd int peer = ends[0];
	Link *link = link_new(&config, epoll_fd, ends[1], g_strdup("peer"), false);

	fd_write_all(peer, input->bytes, MIN(input->size, MAX_SENT_SIZE));
	link_serve(link);
	link_free(link);
}
