/* A wait ledger with a real writer, and what a reader then finds in the trace. Times are in ms. */
#pragma once

#include "tests/unit/unit.h"

#include "agent/source/waits/wait_ledger.h"
#include "common/base/clock.h"
#include "common/trace/decoder.h"

enum { START_MS = 10000, INTERVAL_MS = 10, UNSAMPLED = '?' };

/* A stack is one frame, which a letter names. */
typedef struct {
	uint32_t tid;
	SampleKind kind;
	char stack;
	int64_t weight_ms;
	int64_t until_ms; /* after START_MS, as are all the times below */
	bool has_unit;
} Payment;

typedef struct {
	ModuleTable *modules;
	TraceWriter *writer;
	WaitLedger *ledger;
	TraceDecoder *decoder;
	const TraceSegment *segment;
	GArray *payments;
	const char *unit; /* that the threads are in */
} Scene;

/* What a visit finds of a thread. The sums are over its life. */
typedef struct {
	uint32_t tid;
	int64_t at;
	enum thread_state state;
	int64_t born, cpu, runnable, sleeps;
	int64_t same_wait_until; /* 0 if it is not known to have stayed in its last wait */
} Visit;

static void describe_frame(G_GNUC_UNUSED void *context, const FrameKey *key, FrameDescription *out)
{
	out->function.start = key->address;
}

static void describe_module(G_GNUC_UNUSED void *context, G_GNUC_UNUSED uint32_t id,
                            TraceModule *out)
{
	out->path = "/program";
}

static void note_segment(void *scene, const TraceSegment *segment)
{
	((Scene *)scene)->segment = segment;
}

static void note_payment(void *context, const StoredSample *sample)
{
	Scene *scene = context;
	const TraceSegment *segment = scene->segment;
	const TraceThread *thread = &g_array_index(segment->threads, TraceThread, sample->thread);
	uint32_t frame = g_array_index(segment->nodes, StoredNode, sample->node).frame;
	uint32_t function = g_array_index(segment->frames, StoredFrame, frame).function;
	Payment payment = {
		thread->tid,
		sample->kind,
		(char)g_array_index(segment->functions, StoredFunction, function).function.start,
		sample->weight / NS_PER_MS,
		(sample->time_ns - segment->start_ns + segment->start_monotonic_ns) / NS_PER_MS -
			START_MS,
		*thread->unit,
	};

	assert_int_equal(sample->weight % NS_PER_MS, 0);
	g_array_append_val(scene->payments, payment);
}

static void read_block(void *context, GBytes *block)
{
	Scene *scene = context;
	const uint8_t *bytes = g_bytes_get_data(block, NULL);
	BlockHeader header;
	int64_t start_ns;

	assert_int_equal(block_header_parse(bytes, &header), BLOCK_VALID);
	assert_true(
		trace_decoder_open(scene->decoder, &header, bytes + BLOCK_HEADER_SIZE, &start_ns));
	assert_true(
		trace_decoder_visit(scene->decoder, &(RecordVisitor){ .context = scene,
	                                                              .segment = note_segment,
	                                                              .sample = note_payment }));
}

static int64_t ns_at(int64_t ms)
{
	return (START_MS + ms) * NS_PER_MS;
}

static FrameKey key_of(char stack)
{
	return (FrameKey){ UINT32_MAX, TRACE_FRAME_EXACT, stack };
}

static Scene *scene_new(void)
{
	static const TraceOrigin origin = {
		"", "", "", "", "", .frequency = 1000, .period_ns = NS_PER_MS
	};
	Scene *scene = g_new0(Scene, 1);
	TraceWriterConfig config = { &origin, 0,          describe_frame, describe_module,
		                     NULL,    read_block, scene };

	scene->modules = module_table_new();
	scene->decoder = trace_decoder_new();
	scene->payments = g_array_new(FALSE, FALSE, sizeof(Payment));
	scene->writer = trace_writer_new(&config, ns_at(0));
	scene->ledger = wait_ledger_new(
		&(WaitLedgerConfig){ scene->writer, scene->modules, key_of(UNSAMPLED), ns_at(0) });
	return scene;
}

static void scene_free(Scene *scene)
{
	wait_ledger_free(scene->ledger);
	trace_writer_free(scene->writer);
	trace_decoder_free(scene->decoder);
	module_table_free(scene->modules);
	g_array_unref(scene->payments);
	g_free(scene);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

static SampleToWrite sample_of(const Scene *scene, uint32_t tid)
{
	return (SampleToWrite){ .thread = { 1, tid, "process", "thread", scene->unit, NULL, NULL,
		                            false } };
}

static void find_stack(Scene *scene, uint32_t tid, enum thread_state state, char stack)
{
	SampleToWrite sample = sample_of(scene, tid);
	FrameKey key = key_of(stack);

	sample.kind = state == THREAD_BLOCKED ? SAMPLE_BLOCKED : SAMPLE_RUNNABLE;
	sample.frames = &key;
	sample.frame_count = 1;
	wait_ledger_add_stack(scene->ledger, &sample);
}

/* `stack` is 0 if the visit read none. */
static void visit(Scene *scene, Visit found, char stack)
{
	SampleToWrite sample = sample_of(scene, found.tid);
	struct thread_times times = { ns_at(found.born),
		                      found.cpu * NS_PER_MS,
		                      found.runnable * NS_PER_MS,
		                      found.sleeps,
		                      found.same_wait_until ? ns_at(found.same_wait_until) : 0,
		                      found.state };

	sample.time_ns = ns_at(found.at);
	wait_ledger_add_times(scene->ledger, &sample, &times, INTERVAL_MS * NS_PER_MS);
	if (stack)
		find_stack(scene, found.tid, found.state, stack);
}

static void end_block(Scene *scene, int64_t at, int64_t silent_since_ns)
{
	wait_ledger_settle(scene->ledger, silent_since_ns, INTERVAL_MS * NS_PER_MS);
	trace_writer_flush(scene->writer, ns_at(at));
}
