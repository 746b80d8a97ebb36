#include "tests/unit/unit.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "agent/sink/ring_sink.h"
#include "agent/snapshot/copy.h"
#include "agent/snapshot/folder.h"
#include "agent/snapshot/triggers/latch.h"
#include "common/base/fd.h"
#include "common/trace/ring_reader.h"
#include "common/trace/scanner.h"
#include "common/trace/writer.h"

#define SECOND NS_PER_SECOND

static const Firing FLAP = { "cpu", "cpu=80", SECOND, 7, "a\033[2Jb", "was busy", false };
static const Firing REQUEST = { .kind = "signal", .condition = "SIGUSR1", .time_ns = SECOND };

static unsigned count_firings(const char *levels)
{
	Latch latch = { 0 };
	unsigned count = 0;

	/* A digit for each half of a second, and the limit is 9. */
	for (int64_t i = 0; levels[i]; i++)
		count += latch_fires(&latch, levels[i] - '0', 9, i * SECOND / 2);
	return count;
}

TEST(a_level_fires_again_only_after_a_calm)
{
	assert_int_equal(count_firings("088880"), 0);
	assert_int_equal(count_firings("9999999999"), 1);
	assert_int_equal(count_firings("98888888889"), 1);
	assert_int_equal(count_firings("900090009"), 1);
	assert_int_equal(count_firings("900009"), 2);
}

TEST(a_flapping_trigger_gets_a_burst_and_then_one_a_minute)
{
	g_autoptr(Schedule) schedule = schedule_new();
	unsigned taken = 0;

	for (int64_t now_ns = SECOND; now_ns < 3600 * SECOND; now_ns += SECOND) {
		schedule_add(schedule, &FLAP, now_ns);
		if (now_ns >= schedule_due_ns(schedule)) {
			order_free(schedule_take(schedule, now_ns));
			taken++;
		}
		if (now_ns == 60 * SECOND)
			assert_int_equal(taken, SNAPSHOT_BURST);
	}
	assert_int_equal(taken, SNAPSHOT_BURST + 59);

	order_free(schedule_take(schedule, 3600 * SECOND));
	schedule_add(schedule, &FLAP, 3600 * SECOND);
	assert_int_equal(schedule_due_ns(schedule), 3660 * SECOND);
	schedule_add(schedule, &REQUEST, 3601 * SECOND);
	assert_int_equal(schedule_due_ns(schedule), 3604 * SECOND);
}

TEST(a_crowd_of_one_kind_is_counted_and_hides_no_other)
{
	g_autoptr(Schedule) schedule = schedule_new();

	for (int i = 0; i < 1000; i++)
		schedule_add(schedule, &FLAP, 2 * SECOND);
	assert_true(
		g_str_has_prefix(schedule_add(schedule, &REQUEST, 4 * SECOND), "SIGUSR1 fired"));
	assert_int_equal(schedule_due_ns(schedule), 7 * SECOND);
	g_autoptr(Order) order = schedule_take(schedule, 6 * SECOND);

	assert_int_equal(order->past_ns, 305 * SECOND);
	assert_int_equal(order->notes->len, MAX_NAMED_FIRINGS + 2);
	assert_true(g_str_has_suffix(order->notes->pdata[0], "process 7 (a\\x1b[2Jb) was busy"));
	assert_string_equal(order->notes->pdata[MAX_NAMED_FIRINGS + 1], "cpu fired 992 more times");
	assert_null(schedule_take(schedule, 7 * SECOND));
}

TEST(a_crash_gives_its_kind_to_the_snapshot_that_it_shares)
{
	g_autoptr(Schedule) schedule = schedule_new();

	schedule_add(schedule, &FLAP, SECOND);
	schedule_add(schedule, &(Firing){ "crash", "crash", SECOND, 7, "app", "died", true },
	             SECOND);
	schedule_add(schedule, &FLAP, SECOND);
	g_autoptr(Order) order = schedule_take(schedule, 6 * SECOND);

	assert_string_equal(order->kind, "crash");
}

/* A folder with a ring of an hour's empty blocks, one a second. */
typedef struct {
	char *folder;
	int ring;
} Scene;

static void emit(void *sink, GBytes *block)
{
	assert_true(((Sink *)sink)->write(sink, block, NULL));
}

static Scene scene_make(void)
{
	static const TraceOrigin origin = { "host", "", "", "", "", .period_ns = SECOND };
	char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(folder, "ring", NULL);
	Sink *sink = ring_sink_new(path, "1M", false, NULL);
	int64_t start_ns = monotonic_ns();
	g_autoptr(TraceWriter) writer = trace_writer_new(
		&(TraceWriterConfig){ &origin, .emit = emit, .emit_context = sink }, start_ns);

	for (int64_t i = 1; i <= 3600; i++)
		trace_writer_flush(writer, start_ns + i * SECOND);
	Scene scene = { folder, sink->open_file(sink) };

	sink->free(sink);
	g_unlink(path);
	return scene;
}

static unsigned count_files(const Scene *scene, bool deletes)
{
	g_autoptr(GDir) entries = g_dir_open(scene->folder, 0, NULL);
	unsigned count = 0;

	for (const char *name; (name = g_dir_read_name(entries)); count++) {
		g_autofree char *path = g_build_filename(scene->folder, name, NULL);

		if (deletes)
			g_unlink(path);
	}
	return count;
}

static void scene_clear(Scene *scene)
{
	count_files(scene, true);
	g_rmdir(scene->folder);
	g_free(scene->folder);
	close(scene->ring);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

static char *write_one(const Scene *scene, const char *kind)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new();

	g_ptr_array_add(notes, "it fired");
	return snapshot_write(scene->ring, scene->folder, &(Order){ kind, 330 * SECOND, notes },
	                      NULL);
}

static ssize_t read_file(void *fd, void *buffer, size_t size, G_GNUC_UNUSED GError **error)
{
	return read(*(int *)fd, buffer, size);
}

/* They must begin with a segment, and have nothing between them. */
static unsigned count_blocks(ByteSource source, uint64_t *size)
{
	g_autoptr(TraceScanner) scanner = trace_scanner_new(&source);
	ScannedBlock block;
	unsigned count = 0;

	while (trace_scanner_next(scanner, &block, NULL) && block.bytes) {
		assert_int_equal(block.skipped_size, 0);
		assert_true(count++ || block.header.flags & BLOCK_FIRST_OF_SEGMENT);
	}
	*size = block.offset;
	return count;
}

TEST(a_snapshot_has_the_last_minutes_in_whole_segments)
{
	g_auto(Scene) scene = scene_make();
	g_autofree char *path = write_one(&scene, "cpu");
	auto_fd int fd = open(path, O_RDONLY);
	g_autoptr(RingReader) reader =
		ring_reader_new(scene.ring, "", &(RingQuery){ .most_bytes = 20000 }, NULL);
	uint64_t size;

	assert_int_equal(
		count_blocks((ByteSource){ .name = "", .read = read_file, .context = &fd }, &size),
		360);
	assert_int_equal(count_blocks(ring_reader_source(reader), &size) % 60, 0);
	assert_in_range(size, 5000, 20000);
}

TEST(room_is_made_only_if_that_is_enough)
{
	g_auto(Scene) scene = scene_make();
	g_autofree char *oldest = write_one(&scene, "a");
	g_autofree char *next = snapshot_folder_path(scene.folder, "next");
	g_auto(Destination) place = { 0 };
	GStatBuf status;

	g_free(write_one(&scene, "b"));
	g_free(write_one(&scene, "c"));
	assert_int_equal(g_stat(oldest, &status), 0);
	assert_true(destination_find(&place, next, DESTINATION_NEW, NULL));
	uint64_t size = status.st_size;
	FolderLimits limits = { .count = 9, .size = 4 * size };

	assert_true(snapshot_folder_make_room(&place, size, &limits, NULL));
	assert_false(snapshot_folder_make_room(&place, UINT64_C(1) << 60, &limits, NULL));
	assert_int_equal(count_files(&scene, false), 3);
	assert_true(snapshot_folder_make_room(&place, size + 1, &limits, NULL));
	assert_int_equal(count_files(&scene, false), 2);
	assert_false(g_file_test(oldest, G_FILE_TEST_EXISTS));
}

RUN_TESTS(cmocka_unit_test(a_crash_gives_its_kind_to_the_snapshot_that_it_shares),
          cmocka_unit_test(a_level_fires_again_only_after_a_calm),
          cmocka_unit_test(a_flapping_trigger_gets_a_burst_and_then_one_a_minute),
          cmocka_unit_test(a_crowd_of_one_kind_is_counted_and_hides_no_other),
          cmocka_unit_test(a_snapshot_has_the_last_minutes_in_whole_segments),
          cmocka_unit_test(room_is_made_only_if_that_is_enough))
