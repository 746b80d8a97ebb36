/*
 * Plays many agents that each send a trace over and over to a collector, and prints as JSON what
 * was acknowledged. A broken link is a failure. An empty KEY_FILE means no TLS.
 * usage: replay_agents TRACE HOST:PORT KEY_FILE AGENTS SAMPLES_A_SECOND SECONDS
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/service.h"
#include "common/net/hub.h"

#define TICK_NS (10 * NS_PER_MS)

typedef struct {
	Link *link;
	int64_t start_ns; /* 0 until the collector has answered */
	uint64_t sent;    /* blocks, likewise */
	uint64_t acknowledged;
	uint64_t samples;
	size_t offset; /* in the trace */
	bool has_ended;
} Agent;

typedef struct {
	char *trace;
	size_t trace_size;
	Agent *agents;
	unsigned count;
	uint64_t rate;
	uint64_t samples_each;
	unsigned finished;
	uint64_t bytes;
	bool has_failed;
} Replay;

static bool greet(G_GNUC_UNUSED void *context, G_GNUC_UNUSED Link *link,
                  G_GNUC_UNUSED const Wire__Hello *hello, G_GNUC_UNUSED GError **error)
{
	return true;
}

static bool take_frame(void *context, Link *link, WireKind kind, Cursor body, GError **error)
{
	Replay *replay = context;
	Agent *agent = link->owner;

	/* Real agents are out of step with each other. */
	if (kind == WIRE_RESUME)
		agent->start_ns = monotonic_ns() + g_random_int_range(0, NS_PER_SECOND);
	if (kind != WIRE_ACK)
		return true;
	if (!link_read_position(body, &agent->acknowledged, error))
		return false;
	replay->finished += agent->has_ended && agent->acknowledged == agent->sent;
	return true;
}

static void note_closed(void *context, Link *link, const GError *reason)
{
	log_line("%s: %s", link->peer, reason->message);
	((Replay *)context)->has_failed = true;
}

static void send_due_blocks(Replay *replay, unsigned index, int64_t now_ns)
{
	Agent *agent = &replay->agents[index];
	BlockHeader header;

	while (agent->start_ns && !agent->has_ended && !agent->link->channel.unsent->len) {
		if (!agent->offset || agent->offset == replay->trace_size)
			agent->offset = TRACE_FILE_HEADER_SIZE;
		uint8_t *block = (uint8_t *)replay->trace + agent->offset;

		block_header_parse(block, &header);
		uint64_t samples = agent->samples + header.samples;
		if (now_ns < agent->start_ns + (int64_t)(samples * NS_PER_SECOND / replay->rate))
			return;
		agent->samples = samples;
		agent->has_ended = samples >= replay->samples_each;
		agent->offset += block_size(&header);
		header.run_id = index + 1;
		header.sequence = agent->sent++;
		header.flags &= ~BLOCK_LAST_OF_RUN;
		header.flags |= agent->has_ended ? BLOCK_LAST_OF_RUN : 0;
		block_seal(block, &header);
		link_send(agent->link, WIRE_BLOCK, block, block_size(&header));
		replay->bytes += block_size(&header);
	}
}

static bool play(Replay *replay, const Address *address, const TlsKey *key, GError **error)
{
	LinkConfig config = { .key = key,
		              .role = WIRE_SENDER,
		              .context = replay,
		              .greeted = greet,
		              .frame = take_frame,
		              .closed = note_closed };
	g_autoptr(AddressList) list = address_resolve(address, error);
	g_autoptr(Hub) hub = list ? hub_new(&config, error) : NULL;

	for (unsigned i = 0; hub && i < replay->count; i++) {
		g_autofree char *host = g_strdup_printf("host%u", i);

		config.run_id = i + 1;
		config.host = host;
		replay->agents[i].link = hub_connect(hub, list, error);
		if (!replay->agents[i].link)
			return false;
		replay->agents[i].link->owner = &replay->agents[i];
	}
	for (int64_t tick_ns = 0; hub && replay->finished < replay->count;) {
		int64_t now_ns = monotonic_ns();

		if (replay->has_failed)
			return fail(error, ERROR_FAILED, "a link broke");
		for (unsigned i = 0; now_ns >= tick_ns && i < replay->count; i++)
			send_due_blocks(replay, i, now_ns);
		if (now_ns >= tick_ns)
			tick_ns = now_ns + TICK_NS;
		hub_serve(hub, tick_ns - now_ns);
	}
	return hub != NULL;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(TlsKey) key = NULL;
	Address address;
	uint64_t samples = 0;

	if (argc != 7)
		return EXIT_USAGE;
	Replay replay = { .count = strtoul(argv[4], NULL, 10), .rate = strtoul(argv[5], NULL, 10) };
	g_autofree Agent *agents = replay.agents = g_new0(Agent, replay.count);

	replay.samples_each = replay.rate * strtoul(argv[6], NULL, 10);
	service_allow_many_files();
	signal(SIGPIPE, SIG_IGN);
	bool was_played = g_file_get_contents(argv[1], &replay.trace, &replay.trace_size, &error) &&
	                  address_parse("collector", argv[2], &address, &error) &&
	                  tls_protect(&address, *argv[3] ? argv[3] : NULL, false, &key, &error) &&
	                  play(&replay, &address, key, &error);
	g_free(replay.trace);
	if (!was_played)
		return error_report(error);
	for (unsigned i = 0; i < replay.count; i++)
		samples += agents[i].samples;
	printf("{\"samples\": %" PRIu64 ", \"bytes\": %" PRIu64 "}\n", samples, replay.bytes);
	return EXIT_DONE;
}
