/*
 * Writes samples with known names and times into a ring, as fast as it can. Sample N is the only
 * one in its function, whose name is N and digits that follow from it, and comes N * 10 ms after
 * START, in Unix seconds. It makes the ring if the file is empty or absent.
 * usage: fill_ring FILE SIZE START SAMPLES
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "common/trace/ring_file.h"
#include "common/trace/writer.h"

#define PERIOD_NS (10 * NS_PER_MS)
#define SCRAMBLER UINT64_C(0x9e3779b97f4a7c15)
#define ROOT UINT64_MAX

enum { NAME_WORDS = 32, SAMPLES_PER_BLOCK = 80 };

static void describe_frame(void *context, const FrameKey *key, FrameDescription *out)
{
	GString *name = context;

	out->function.name = "root";
	if (key->address == ROOT)
		return;
	g_string_printf(name, "%" PRIu64 "_", key->address);
	for (uint64_t i = 0; i < NAME_WORDS; i++) {
		uint64_t word = (key->address * NAME_WORDS + i) * SCRAMBLER;

		for (int shift = 60; shift >= 0; shift -= 4)
			g_string_append_c(name, "0123456789abcdef"[word >> shift & 15]);
	}
	out->function.name = name->str;
}

static void describe_module(G_GNUC_UNUSED void *context, G_GNUC_UNUSED uint32_t module,
                            TraceModule *out)
{
	out->kind = MODULE_JIT;
}

static void append(void *ring, GBytes *block)
{
	if (!ring_file_append(ring, block))
		g_error("cannot write the ring: %s", g_strerror(errno));
}

static void fill(RingFile *ring, int64_t start_unix_ns, uint64_t count)
{
	g_autoptr(GString) name = g_string_new(NULL);
	const TraceOrigin origin = { .host = "test",
		                     .boot_id = "",
		                     .architecture = "x86_64",
		                     .kernel = "",
		                     .agent_version = "",
		                     .frequency = NS_PER_SECOND / PERIOD_NS,
		                     .period_ns = PERIOD_NS };
	const TraceWriterConfig config = {
		.origin = &origin,
		.max_segment_size = ring_max_segment_size(ring->size),
		.describe_frame = describe_frame,
		.describe_module = describe_module,
		.describe_context = name,
		.emit = append,
		.emit_context = ring,
	};
	int64_t now_ns = start_unix_ns - clock_ns(CLOCK_REALTIME) + monotonic_ns();
	g_autoptr(TraceWriter) writer = trace_writer_new(&config, now_ns);

	for (uint64_t i = 0; i < count; i++, now_ns += PERIOD_NS) {
		const FrameKey frames[] = { { 1, TRACE_FRAME_JIT, i },
			                    { 1, TRACE_FRAME_JIT, ROOT } };

		if (i && i % SAMPLES_PER_BLOCK == 0)
			trace_writer_flush(writer, now_ns);
		/* In the middle of its period, so that no sample is on the edge of a range. */
		trace_writer_add_sample(writer,
		                        &(SampleToWrite){ .time_ns = now_ns + PERIOD_NS / 2,
		                                          .weight = 1,
		                                          .thread = { 1, 1, "filler", "filler",
		                                                      NULL, NULL, NULL, false },
		                                          .frames = frames,
		                                          .frame_count = G_N_ELEMENTS(frames) });
	}
	trace_writer_finish(writer, now_ns);
}

static bool open_ring(RingFile *ring, const char *path, uint64_t size, GError **error)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (ring_recognizes_file(fd))
		return ring_file_init(ring, fd, path, error);
	*ring = ring_file_plan(fd, size);
	return ring_file_allocate(ring) || fail_errno(error, "cannot write %s", path);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	RingFile ring;
	uint64_t size;

	if (argc != 5)
		return EXIT_USAGE;
	if (!parse_size("SIZE", argv[2], &size, &error) || !open_ring(&ring, argv[1], size, &error))
		return error_report(error);
	fill(&ring, strtoll(argv[3], NULL, 10) * NS_PER_SECOND, strtoull(argv[4], NULL, 10));
	printf("%" PRIu64 " laps\n", ring.state.head / ring_capacity(ring.size));
	ring_file_clear(&ring);
	return EXIT_DONE;
}
