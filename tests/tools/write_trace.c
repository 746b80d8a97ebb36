/* Writes a small trace with every kind of record, frame and sample to standard output. */
#include <stdio.h>

#include "common/base/clock.h"
#include "common/trace/metrics.h"
#include "common/trace/writer.h"

enum { START, MAIN, WORK, LOOP, NAMELESS, SYSCALL, COMPILED, SCRIPT, END };

static const struct {
	TraceFrameKind kind;
	FrameDescription description;
} FRAMES[] = {
	[START] = { TRACE_FRAME_RETURN, { 0, { 0x1000, 0x20, "_start", "", 0 }, 0x20, NULL } },
	[MAIN] = { TRACE_FRAME_RETURN, { 0, { 0x1100, 0x80, "main", "", 0 }, 0x15, NULL } },
	[WORK] = { TRACE_FRAME_EXACT, { 0, { 0x1200, 0x400, "_Z4worki", "", 0 }, 0x4, NULL } },
	[LOOP] = { TRACE_FRAME_EXACT, { 0, { 0x1200, 0x400, "_Z4worki", "", 0 }, 0x3f0, NULL } },
	[NAMELESS] = { TRACE_FRAME_EXACT, { 0, { 0x1800, 0x40, "", "", 0 }, 0x8, NULL } },
	[SYSCALL] = { TRACE_FRAME_KERNEL, { 1, { 0, 0x100, "do_syscall_64", "", 0 }, 0x31, NULL } },
	[COMPILED] = { TRACE_FRAME_JIT, { 2, { 0, 0, "render", "page.js", 10 }, 12, NULL } },
	[SCRIPT] = { TRACE_FRAME_INTERPRETED, { 3, { 0, 0, "handle", "app.py", 3 }, 7, NULL } },
};

static const struct {
	SampleKind kind;
	uint64_t weight;
	StackEnd end;
	int leaf_first[5];
} SAMPLES[] = {
	{ SAMPLE_CPU, 1, STACK_WHOLE, { WORK, MAIN, START, END } },
	{ SAMPLE_CPU, 2, STACK_WHOLE, { SYSCALL, LOOP, MAIN, START, END } },
	{ SAMPLE_CPU, 1, STACK_WHOLE, { COMPILED, SCRIPT, MAIN, START, END } },
	{ SAMPLE_CPU, 1, STACK_NO_UNWIND_INFO, { NAMELESS, END } },
	{ SAMPLE_CPU, 1, STACK_NO_USER_PART, { SYSCALL, END } },
	{ SAMPLE_BLOCKED, 5000000, STACK_WHOLE, { SYSCALL, MAIN, START, END } },
	{ SAMPLE_RUNNABLE, 70000, STACK_WHOLE, { LOOP, MAIN, START, END } },
	{ SAMPLE_CALLS, 1000, STACK_WHOLE, { WORK, MAIN, END } },
};

static void describe_frame(G_GNUC_UNUSED void *context, const FrameKey *key, FrameDescription *out)
{
	*out = FRAMES[key->address].description;
}

static void describe_module(G_GNUC_UNUSED void *context, uint32_t module, TraceModule *out)
{
	static const LoadSegment CODE = { 0x1000, 0x401000, 0x1000, true };
	static const TraceModule MODULES[] = {
		{ .kind = MODULE_FILE,
		  .path = "/opt/example/app",
		  .build_id = { { 0xab, 0xcd, 0xef, 0x01 }, 4, false },
		  .load_segments = &CODE,
		  .load_segment_count = 1,
		  .is_executable = true },
		{ .kind = MODULE_KERNEL, .path = "[kernel]" },
		{ .kind = MODULE_JIT, .path = "[jit]" },
		{ .kind = MODULE_INTERPRETED, .path = "[python]" },
	};

	*out = MODULES[module];
}

static void emit(G_GNUC_UNUSED void *context, GBytes *bytes)
{
	fwrite(g_bytes_get_data(bytes, NULL), 1, g_bytes_get_size(bytes), stdout);
}

static void add_samples(TraceWriter *writer, int64_t *now_ns)
{
	for (size_t i = 0; i < G_N_ELEMENTS(SAMPLES); i++) {
		FrameKey keys[G_N_ELEMENTS(SAMPLES[i].leaf_first)];
		SampleToWrite sample = {
			.kind = SAMPLES[i].kind,
			.time_ns = *now_ns += 9 * NS_PER_MS,
			.weight = SAMPLES[i].weight,
			.thread = { 100, 100 + i % 2, "app", i % 2 ? "worker" : "app", NULL, NULL,
			            NULL, false },
			.frames = keys,
			.end = SAMPLES[i].end,
			.unwound_in_kernel = i > 0,
		};

		for (const int *frame = SAMPLES[i].leaf_first; *frame != END; frame++)
			keys[sample.frame_count++] = (FrameKey){ 0, FRAMES[*frame].kind, *frame };
		trace_writer_add_sample(writer, &sample);
	}
}

int main(void)
{
	const TraceLabel label = { "service", "shop" };
	const TraceMetric metrics[] = { CLOCK_METRICS[0], CLOCK_METRICS[1], WAIT_METRICS[0],
		                        WAIT_METRICS[1], CALL_METRICS[0] };
	const TraceOrigin origin = { "example",
		                     "boot",
		                     "x86_64",
		                     "6.1.0",
		                     "0.1.0",
		                     &label,
		                     1,
		                     100,
		                     10 * NS_PER_MS,
		                     metrics,
		                     G_N_ELEMENTS(metrics) };
	const TraceWriterConfig config = { .origin = &origin,
		                           .describe_frame = describe_frame,
		                           .describe_module = describe_module,
		                           .emit = emit };
	int64_t now_ns = monotonic_ns();
	g_autoptr(TraceWriter) writer = trace_writer_new(&config, now_ns);
	g_autoptr(GBytes) header = trace_file_header();

	emit(NULL, header);
	add_samples(writer, &now_ns);
	trace_writer_flush(writer, now_ns);
	add_samples(writer, &now_ns);
	trace_writer_end_segment(writer, now_ns);
	trace_writer_add_loss(
		writer, &(TraceLoss){ LOSS_BUFFER_FULL, 7, now_ns, .to_ns = now_ns + NS_PER_MS });
	add_samples(writer, &now_ns);
	trace_writer_finish(writer, now_ns + NS_PER_MS);
	return 0;
}
