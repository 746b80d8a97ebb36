/* A backlog and a receiver, over a link that breaks at random. */
#include "tests/unit/unit.h"

#include "agent/sink/backlog.h"
#include "common/base/clock.h"
#include "common/trace/decoder.h"
#include "common/trace/writer.h"
#include "converter/collect/block_checker.h"

enum { BACKLOG_SIZE = 4096, BLOCKS_IN_SEGMENT = 5, STEPS = 2000 };

typedef struct {
	Backlog *backlog;
	GQueue in_flight;
	BlockChecker *checker;
	RunPosition position;
	uint64_t made; /* samples, likewise */
	uint64_t stored;
	uint64_t lost;
} World;

static void emit(void *context, GBytes *block)
{
	World *world = context;
	BlockHeader header;

	block_header_parse(g_bytes_get_data(block, NULL), &header);
	world->position.run_id = header.run_id;
	world->made += header.samples;
	backlog_add(world->backlog, block);
}

static bool send_one(World *world)
{
	GBytes *block = backlog_take(world->backlog);

	if (block)
		g_queue_push_tail(&world->in_flight, block);
	return block;
}

static void receive_one(World *world)
{
	g_autoptr(GBytes) block = g_queue_pop_head(&world->in_flight);
	BlockHeader header;

	if (!block)
		return;
	Cursor body = cursor_over(g_bytes_get_data(block, NULL), g_bytes_get_size(block));
	assert_true(block_checker_check(world->checker, body, &world->position, &header, NULL));
	assert_true(header.sequence == world->position.next_sequence ||
	            header.flags & BLOCK_STAND_IN);
	run_position_advance(&world->position, &header);
	world->stored += header.samples;
	world->lost += header.lost;
}

static void reconnect(World *world)
{
	g_queue_clear_full(&world->in_flight, (GDestroyNotify)g_bytes_unref);
	assert_true(backlog_resume(world->backlog, world->position.next_sequence));
}

/* Each kind of step has spells in which it does not happen. */
static void step_network(World *world, GRand *random, uint32_t working)
{
	for (int turn = g_rand_int_range(random, 0, 4); turn > 0; turn--) {
		if (working & 1)
			send_one(world);
		if (working & 2)
			receive_one(world);
	}
	if (working & 4)
		backlog_acknowledge(world->backlog, world->position.next_sequence);
	if (g_rand_int_range(random, 0, 40) == 0)
		reconnect(world);
}

static void play(World *world, GRand *random)
{
	const TraceOrigin origin = { "host", "", "", "", "", .frequency = 1, .period_ns = 1000 };
	const TraceWriterConfig config = { .origin = &origin, .emit = emit, .emit_context = world };
	g_autoptr(TraceWriter) writer = trace_writer_new(&config, 0);
	uint32_t working = 0;

	for (int64_t step = 1; step <= STEPS; step++) {
		SampleToWrite sample = {
			.weight = step, .thread = { 1, 1, "app", "app", NULL, NULL, NULL, false }
		};

		trace_writer_add_sample(writer, &sample);
		if (step % BLOCKS_IN_SEGMENT)
			trace_writer_flush(writer, step * NS_PER_SECOND);
		else
			trace_writer_end_segment(writer, step * NS_PER_SECOND);
		if (g_rand_int_range(random, 0, 25) == 0)
			working = g_rand_int(random);
		step_network(world, random, working);
	}
}

TEST(every_sample_is_stored_or_counted_once)
{
	for (uint32_t seed = 0; seed < 10; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(BlockChecker) checker = block_checker_new();
		World world = { .backlog = backlog_new(BACKLOG_SIZE), .checker = checker };

		play(&world, random);
		reconnect(&world);
		while (send_one(&world))
			receive_one(&world);
		backlog_acknowledge(world.backlog, world.position.next_sequence);

		assert_true(backlog_is_delivered(world.backlog));
		assert_true(world.stored > 0 && world.lost > 0);
		assert_int_equal(world.stored + world.lost, world.made);
		assert_int_equal(backlog_tally(world.backlog).counted_as_lost, world.lost);
		assert_false(backlog_resume(world.backlog, STEPS + 1));
		backlog_free(world.backlog);
	}
}

static void note_labelling(void *labels_threads, const TraceSegment *segment)
{
	*(bool *)labels_threads = segment->labels_threads;
}

/* Else a reader that selects by such a label would pass over the loss. */
TEST(a_stand_in_for_labelled_threads_says_so)
{
	const TraceOrigin origin = { "host", "", "", "", "", .frequency = 1, .period_ns = 1000 };
	World world = { .backlog = backlog_new(BACKLOG_SIZE) };
	const TraceWriterConfig config = { .origin = &origin,
		                           .emit = emit,
		                           .emit_context = &world };
	g_autoptr(TraceWriter) writer = trace_writer_new(&config, 0);
	const char *const labels[] = { "route", "/cart", NULL };
	TraceDecoder *decoder = trace_decoder_new();
	bool labels_threads = false;
	BlockHeader header;
	int64_t start_ns;

	for (int64_t step = 1; step <= 100; step++) {
		TraceThread thread = { .process_name = "",
			               .name = "",
			               .labels = step > 1 ? labels : NULL };

		trace_writer_add_sample(writer, &(SampleToWrite){ .weight = 1, .thread = thread });
		trace_writer_end_segment(writer, step * NS_PER_SECOND);
	}
	g_autoptr(GBytes) block = backlog_take(world.backlog);
	const uint8_t *bytes = g_bytes_get_data(block, NULL);

	block_header_parse(bytes, &header);
	assert_true(header.flags & BLOCK_STAND_IN && header.lost > 1);
	assert_true(trace_decoder_open(decoder, &header, bytes + BLOCK_HEADER_SIZE, &start_ns));
	assert_true(trace_decoder_visit(
		decoder, &(RecordVisitor){ &labels_threads, .segment = note_labelling }));
	assert_true(labels_threads);
	trace_decoder_free(decoder);
	backlog_free(world.backlog);
}

RUN_TESTS(cmocka_unit_test(every_sample_is_stored_or_counted_once),
          cmocka_unit_test(a_stand_in_for_labelled_threads_says_so))
