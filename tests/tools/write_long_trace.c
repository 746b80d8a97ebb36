/*
 * Writes a trace of four threads at 1,000 Hz to standard output. With SAMPLES at least STACKS, each
 * stack is used. At each SECOND, they take twice as many samples for 300 ms, the others in a
 * stack of their own. Usage: write_long_trace SAMPLES STACKS [SECOND...]
 */
#include <stdio.h>

#include "common/base/clock.h"
#include "common/trace/writer.h"

enum { THREADS = 4, DEPTH = 20, CALLEES = 4, SAMPLES_PER_BLOCK = 4000, SPIKE_MS = 300 };

static void describe_frame(void *name, const FrameKey *key, FrameDescription *out)
{
	g_string_printf(name, "function_%u", (unsigned)key->address);
	*out = (FrameDescription){
		0, { 0x1000 + 0x100 * key->address, 0x100, ((GString *)name)->str, "", 0 }, 4, NULL
	};
}

static void describe_module(G_GNUC_UNUSED void *context, G_GNUC_UNUSED uint32_t module,
                            TraceModule *out)
{
	*out = (TraceModule){ .kind = MODULE_FILE, .path = "/opt/example/app" };
}

static void emit(G_GNUC_UNUSED void *context, GBytes *bytes)
{
	fwrite(g_bytes_get_data(bytes, NULL), 1, g_bytes_get_size(bytes), stdout);
}

/* The stack's number, digit by digit, chooses the callee at each depth from the root. */
static void add_sample(TraceWriter *writer, uint64_t stack, uint32_t thread, int64_t now_ns)
{
	FrameKey keys[DEPTH];

	for (uint64_t depth = 0; depth < DEPTH; depth++, stack /= CALLEES)
		keys[DEPTH - 1 - depth] =
			(FrameKey){ 0, TRACE_FRAME_EXACT, depth * CALLEES + stack % CALLEES };
	trace_writer_add_sample(writer,
	                        &(SampleToWrite){ .kind = SAMPLE_CPU,
	                                          .time_ns = now_ns,
	                                          .weight = 1,
	                                          .thread = { 100, 100 + thread, "app", "worker",
	                                                      NULL, NULL, NULL, false },
	                                          .frames = keys,
	                                          .frame_count = DEPTH,
	                                          .end = STACK_WHOLE });
}

static bool is_in_spike(char **seconds, uint64_t millisecond)
{
	for (; *seconds; seconds++)
		if (millisecond - 1000 * g_ascii_strtoull(*seconds, NULL, 10) < SPIKE_MS)
			return true;
	return false;
}

int main(int argc, char **argv)
{
	g_assert(argc >= 3);
	uint64_t samples = g_ascii_strtoull(argv[1], NULL, 10),
		 stacks = g_ascii_strtoull(argv[2], NULL, 10);
	g_autoptr(GString) name = g_string_new(NULL);
	const TraceOrigin origin = { "example",
		                     "boot",
		                     "x86_64",
		                     "6.1.0",
		                     "0.1.0",
		                     .frequency = 1000,
		                     .period_ns = NS_PER_MS };
	const TraceWriterConfig config = { .origin = &origin,
		                           .describe_frame = describe_frame,
		                           .describe_module = describe_module,
		                           .emit = emit,
		                           .describe_context = name };
	int64_t now_ns = monotonic_ns();
	g_autoptr(TraceWriter) writer = trace_writer_new(&config, now_ns);
	g_autoptr(GBytes) header = trace_file_header();
	g_autoptr(GRand) chance = g_rand_new_with_seed(1);

	emit(NULL, header);
	for (uint64_t i = 0; i < samples; i++) {
		now_ns += NS_PER_MS / THREADS;
		add_sample(writer, i < stacks ? i : g_rand_int(chance) % MAX(stacks, 1),
		           i % THREADS, now_ns);
		if (is_in_spike(argv + 3, i / THREADS))
			add_sample(writer, UINT64_MAX, i % THREADS, now_ns);
		if (i % SAMPLES_PER_BLOCK == SAMPLES_PER_BLOCK - 1)
			trace_writer_flush(writer, now_ns);
	}
	trace_writer_finish(writer, now_ns);
	return 0;
}
