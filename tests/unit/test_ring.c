#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/trace/ring_reader.h"
#include "common/trace/scanner.h"

/* Block N has sequence number N, and ends at N * TICK_NS unless the clock was stepped. */
enum { BLOCKS_PER_SEGMENT = 5, TICK_NS = 1000, FIRST_BLOCK = BLOCKS_PER_SEGMENT };
enum { SMALL = 40, LARGE = 20000, LAP = 2 * RING_MIN_SIZE / LARGE };

typedef struct {
	RingFile ring;
	uint64_t next;
	int64_t clock_step_ns;
} Writer;

/* What came out of a reader. */
typedef struct {
	uint64_t first;
	uint64_t last;
	uint64_t count;
	unsigned holes; /* as the trace's reader sees them */
} Contents;

static Writer writer_create(uint64_t size)
{
	Writer writer = { .ring = ring_file_plan(memfd_create("ring", 0), size),
		          .next = FIRST_BLOCK };

	assert_true(ring_file_allocate(&writer.ring));
	return writer;
}

static void writer_clear(Writer *writer)
{
	ring_file_clear(&writer->ring);
	fd_clear(&writer->ring.fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Writer, writer_clear)

static void append(Writer *writer, unsigned count, uint32_t most_size)
{
	for (; count--; writer->next++) {
		BlockHeader header = {
			.version = TRACE_VERSION,
			.flags = writer->next % BLOCKS_PER_SEGMENT ? 0 : BLOCK_FIRST_OF_SEGMENT,
			.stored_size = 1 + writer->next * 7919 % most_size,
			.sequence = writer->next,
			.end_ns = (int64_t)writer->next * TICK_NS + writer->clock_step_ns,
		};
		uint8_t *bytes = memset(g_malloc(block_size(&header)), 'x', block_size(&header));
		g_autoptr(GBytes) block = g_bytes_new_take(bytes, block_size(&header));

		block_seal(bytes, &header);
		assert_true(ring_file_append(&writer->ring, block));
	}
}

static void restart(Writer *writer)
{
	ring_file_clear(&writer->ring);
	assert_true(ring_file_init(&writer->ring, writer->ring.fd, "ring", NULL));
	assert_true(ring_file_allocate(&writer->ring));
	writer->next += BLOCKS_PER_SEGMENT - writer->next % BLOCKS_PER_SEGMENT;
}

static bool drain(RingReader *reader, Contents *contents, GError **error)
{
	ByteSource source = ring_reader_source(reader);
	g_autoptr(TraceScanner) scanner = trace_scanner_new(&source);
	ScannedBlock block;

	*contents = (Contents){ 0 };
	while (trace_scanner_next(scanner, &block, error)) {
		contents->holes += block.skipped_size > 0;
		if (!block.bytes)
			return true;
		assert_true(block.header.sequence > contents->last);
		contents->last = block.header.sequence;
		if (!contents->count++)
			contents->first = contents->last;
	}
	return false;
}

static Contents query(int fd, RingQuery what)
{
	g_autoptr(RingReader) reader = ring_reader_new(fd, "ring", &what, NULL);
	Contents contents;

	assert_non_null(reader);
	assert_true(drain(reader, &contents, NULL));
	assert_int_equal(ring_reader_met_damage(reader), contents.holes > 0);
	return contents;
}

static Contents read_all(int fd)
{
	return query(fd, (RingQuery){ 0 });
}

static void assert_whole(Contents contents, uint64_t last)
{
	assert_int_equal(contents.holes, 0);
	assert_int_equal(contents.first % BLOCKS_PER_SEGMENT, 0);
	assert_int_equal(contents.last, last);
	assert_int_equal(contents.count, last - contents.first + 1);
}

static uint8_t *image_of(const RingFile *ring)
{
	uint8_t *image = g_malloc(ring->size);

	assert_true(fd_read_at(ring->fd, image, ring->size, 0));
	return image;
}

static uint64_t offset_of(uint64_t position)
{
	return RING_PAGE_SIZE + position % ring_capacity(RING_MIN_SIZE);
}

static void flip(int fd, uint64_t offset)
{
	uint8_t byte;

	assert_true(fd_read_at(fd, &byte, 1, offset));
	byte ^= 0x10;
	assert_true(fd_write_at(fd, &byte, 1, offset));
}

TEST(whole_segments_give_way_and_the_ring_stays_full)
{
	g_auto(Writer) writer = writer_create(RING_MIN_SIZE);

	assert_int_equal(read_all(writer.ring.fd).count + read_all(writer.ring.fd).holes, 0);
	for (int i = 0; i < 3 * LAP; i++) {
		append(&writer, 1, LARGE);
		Contents contents = read_all(writer.ring.fd);

		assert_whole(contents, writer.next - 1);
		assert_true(contents.count >= (uint64_t)MIN(i + 1, LAP * 7 / 8));
	}
	assert_int_equal(lseek(writer.ring.fd, 0, SEEK_END), RING_MIN_SIZE);
}

TEST(a_kill_in_the_middle_of_a_write_is_no_damage)
{
	g_auto(Writer) writer = writer_create(RING_MIN_SIZE);
	int fd = writer.ring.fd;

	append(&writer, LAP, LARGE);
	for (int i = 0; i < LAP; i++) {
		RingHeader torn = { RING_VERSION, RING_MIN_SIZE, writer.ring.id,
			            writer.ring.state };

		append(&writer, 1, LARGE);
		uint64_t last_byte = offset_of(writer.ring.state.head - 1);

		/* As between the first update of the header and the second. */
		torn.state.floor = writer.ring.state.floor;
		assert_true(ring_header_write(fd, &torn, 0));
		flip(fd, last_byte);
		assert_whole(read_all(fd), writer.next - 2);
		flip(fd, last_byte);
		assert_whole(read_all(fd), writer.next - 1);
	}
}

TEST(power_loss_keeps_what_was_synced)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 60; round++) {
		g_auto(Writer) writer = writer_create(RING_MIN_SIZE);

		append(&writer, g_rand_int_range(random, 1, 2 * LAP), LARGE);
		g_autofree uint8_t *synced = image_of(&writer.ring);
		RingQuery before = { .to_ns = (int64_t)writer.next * TICK_NS };
		uint64_t last_synced = writer.next - 1;

		append(&writer, g_rand_int_range(random, 1, 20), LARGE);
		Contents all = read_all(writer.ring.fd);
		for (size_t page = 0; page < RING_MIN_SIZE; page += RING_PAGE_SIZE)
			if (g_rand_boolean(random))
				assert_true(fd_write_at(writer.ring.fd, synced + page,
				                        RING_PAGE_SIZE, page));
		assert_true(query(writer.ring.fd, before).count > last_synced - all.first);

		restart(&writer);
		append(&writer, 1, LARGE);
		assert_int_equal(read_all(writer.ring.fd).last, writer.next - 1);
		append(&writer, LAP + 10, LARGE);
		assert_whole(read_all(writer.ring.fd), writer.next - 1);
	}
}

TEST(damage_to_any_entry_is_reported_and_costs_only_that_block)
{
	g_auto(Writer) writer = writer_create(RING_MIN_SIZE);
	uint64_t starts[3 * LAP] = { 0 };

	while (writer.next < G_N_ELEMENTS(starts)) {
		starts[writer.next] = writer.ring.state.head;
		append(&writer, 1, LARGE);
	}
	Contents all = read_all(writer.ring.fd);
	for (uint64_t block = all.first; block <= all.last; block++) {
		/* Between them, the blocks try every byte of both headers, and the payload. */
		uint64_t offset = offset_of(
			starts[block] + block % (RING_ENTRY_HEADER_SIZE + BLOCK_HEADER_SIZE + 1));

		flip(writer.ring.fd, offset);
		Contents damaged = read_all(writer.ring.fd);
		assert_int_equal(damaged.count, all.count - 1);
		assert_int_equal(damaged.holes, 1);
		assert_in_range(
			query(writer.ring.fd, (RingQuery){ .last_ns = 12L * TICK_NS }).count, 12,
			20);
		flip(writer.ring.fd, offset);
	}
}

TEST(damage_to_the_header_costs_nothing)
{
	g_auto(Writer) writer = writer_create(RING_MIN_SIZE);

	append(&writer, LAP / 2, LARGE);
	for (unsigned byte = 0; byte < RING_HEADER_SIZE; byte++) {
		Contents all = read_all(writer.ring.fd);
		uint64_t head = writer.ring.state.head;

		flip(writer.ring.fd, byte);
		Contents found = read_all(writer.ring.fd);
		assert_int_equal(found.count, all.count);
		assert_int_equal(found.holes, 0);
		restart(&writer);
		assert_int_equal(writer.ring.state.head, head);
		append(&writer, 3, LARGE);
	}
}

TEST(a_ring_cut_at_any_byte_keeps_what_came_before)
{
	g_auto(Writer) writer = writer_create(RING_MIN_SIZE);
	uint64_t ends[2 * BLOCKS_PER_SEGMENT];
	size_t whole = G_N_ELEMENTS(ends);

	for (size_t i = 0; i < whole; i++) {
		append(&writer, 1, SMALL);
		ends[i] = offset_of(writer.ring.state.head);
	}
	for (uint64_t size = ends[whole - 1]; size--;) {
		assert_int_equal(ftruncate(writer.ring.fd, size), 0);
		whole -= whole && size < ends[whole - 1];
		if (size < RING_HEADER_SIZE) {
			assert_null(
				ring_reader_new(writer.ring.fd, "ring", &(RingQuery){ 0 }, NULL));
			continue;
		}
		Contents contents = read_all(writer.ring.fd);
		assert_int_equal(contents.count, whole);
		assert_int_equal(contents.holes, 1);
	}
}

TEST(a_reader_keeps_its_state_while_the_writer_wraps_over_it)
{
	g_auto(Writer) writer = writer_create(RING_MIN_SIZE);
	Contents contents;

	append(&writer, 2 * LAP, LARGE);
	Contents before = read_all(writer.ring.fd);
	g_autoptr(RingReader) reader =
		ring_reader_new(writer.ring.fd, "ring", &(RingQuery){ 0 }, NULL);
	append(&writer, 2 * LAP, LARGE);
	assert_true(drain(reader, &contents, NULL));
	assert_whole(contents, before.last);
	assert_int_equal(contents.first, before.first);
}

TEST(a_reader_of_a_large_ring_has_a_head_start_and_fails_if_overtaken)
{
	g_auto(Writer) writer = writer_create(20L * RING_MIN_SIZE);
	g_autoptr(GError) error = NULL;
	Contents contents;

	append(&writer, 21 * LAP, LARGE);
	uint64_t last = writer.next - 1;
	g_autoptr(RingReader) slow =
		ring_reader_new(writer.ring.fd, "ring", &(RingQuery){ 0 }, NULL);
	g_autoptr(RingReader) slower =
		ring_reader_new(writer.ring.fd, "ring", &(RingQuery){ 0 }, NULL);
	append(&writer, 15 * LAP, LARGE);
	assert_true(drain(slow, &contents, NULL));
	assert_whole(contents, last);
	append(&writer, 2 * LAP, LARGE);
	assert_false(drain(slower, &contents, &error));
	assert_non_null(strstr(error->message, "overwritten faster"));
}

TEST(a_query_gives_the_segments_that_hold_its_time)
{
	g_auto(Writer) writer = writer_create(RING_MIN_SIZE);
	int fd = writer.ring.fd;

	append(&writer, 1000 - FIRST_BLOCK, SMALL);
	Contents last = query(fd, (RingQuery){ .last_ns = 7L * TICK_NS });
	assert_whole(last, 999);
	assert_int_equal(last.first, 990);

	Contents middle =
		query(fd, (RingQuery){ .from_ns = 502L * TICK_NS, .to_ns = 512L * TICK_NS });
	assert_whole(middle, 519);
	assert_int_equal(middle.first, 500);
	assert_int_equal(
		query(fd, (RingQuery){ .from_ns = 500L * TICK_NS - 1, .with_gap_before = true })
			.first,
		495);
	assert_whole(query(fd, (RingQuery){ .most_segments = 1 }), 2 * BLOCKS_PER_SEGMENT - 1);
	assert_int_equal(query(fd, (RingQuery){ .from_ns = 2000L * TICK_NS }).count, 0);
}

TEST(a_query_finds_what_was_written_before_the_clock_was_set_back)
{
	g_auto(Writer) writer = writer_create(RING_MIN_SIZE);

	append(&writer, 1000 - FIRST_BLOCK, SMALL);
	writer.clock_step_ns = -500L * TICK_NS;
	append(&writer, 200, SMALL);
	assert_int_equal(query(writer.ring.fd, (RingQuery){ .from_ns = 902L * TICK_NS }).first,
	                 900);
	assert_int_equal(query(writer.ring.fd, (RingQuery){ .to_ns = 602L * TICK_NS }).last, 1109);
}

TEST(a_newer_version_is_refused)
{
	g_auto(Writer) writer = writer_create(RING_MIN_SIZE);
	g_autoptr(GError) error = NULL;

	assert_true(ring_header_write(writer.ring.fd, &(RingHeader){ .version = 2 }, 0));
	assert_null(ring_reader_new(writer.ring.fd, "ring", &(RingQuery){ 0 }, &error));
	assert_int_equal(error->code, ERROR_UNSUPPORTED);
}

RUN_TESTS(cmocka_unit_test(whole_segments_give_way_and_the_ring_stays_full),
          cmocka_unit_test(a_kill_in_the_middle_of_a_write_is_no_damage),
          cmocka_unit_test(power_loss_keeps_what_was_synced),
          cmocka_unit_test(damage_to_any_entry_is_reported_and_costs_only_that_block),
          cmocka_unit_test(damage_to_the_header_costs_nothing),
          cmocka_unit_test(a_ring_cut_at_any_byte_keeps_what_came_before),
          cmocka_unit_test(a_reader_keeps_its_state_while_the_writer_wraps_over_it),
          cmocka_unit_test(a_reader_of_a_large_ring_has_a_head_start_and_fails_if_overtaken),
          cmocka_unit_test(a_query_gives_the_segments_that_hold_its_time),
          cmocka_unit_test(a_query_finds_what_was_written_before_the_clock_was_set_back),
          cmocka_unit_test(a_newer_version_is_refused))
