#include "common/trace/encoder.h"

#include <string.h>

#include "common/base/interner.h"
#include "common/trace/trace.pb-c.h"

enum {
	MAX_FACT_SIZE = 1024,
	LABEL_OVERHEAD = 8,
	/* Each is a little below a size at which an Interner doubles. Together about 10 MiB. */
	FULL_NODES = 340000,
	FULL_FRAMES = 40000,
	FULL_FUNCTIONS = 40000,
	FULL_SOURCES = 340000, /* they take memory only in a reader */
	FULL_THREADS = 20000,
	FULL_INVENTORIES = 340000,
	FULL_TEXT_SIZE = 2 << 20,
};

/* Texts are interned, so their addresses tell them apart. */
typedef struct {
	const char *name;
	const char *file;
	uint64_t start;
	uint64_t size;
	uint32_t module;
	uint32_t line;
} FunctionKey;

typedef struct {
	const char *process_name;
	const char *name;
	const char *unit;
	const char *container;
	const char *labels;
	uint32_t pid;
	uint32_t tid;
	uint64_t is_named_by_runtime;
} ThreadKey;

typedef struct {
	uint32_t parent;
	uint32_t frame;
} NodeKey;

typedef struct {
	FrameKey key;
	uint32_t node;
} PathStep;

struct SegmentEncoder {
	const TraceWriterConfig *config;
	Payload *payload;
	int64_t start_ns;
	uint32_t time_unit_ns;
	Interner modules;
	Interner threads;
	Interner functions;
	Interner frames;
	Interner nodes;
	GStringChunk *texts;
	size_t text_size;
	uint32_t claimed_functions; /* by a 0 in the column of a frame */
	size_t source_count;
	uint32_t inventory_count;
	uint64_t last_inventory; /* its number in the run */
	GString *scratch;
	GArray *thread_times; /* of int64_t by thread: its last sample's time, in units */
	GArray *stack_nodes;  /* of uint32_t, by the samples' stack_id; 0 until it is known */
	GArray *last_path;    /* of PathStep from the root; most stacks begin like the last one */
};

static Stk__Metric metric_message(const TraceMetric *metric)
{
	Stk__Metric message = STK__METRIC__INIT;

	message.sample_kind = metric->kind;
	message.name = text_field(metric->name, TRACE_MAX_METRIC_TEXT_SIZE);
	message.unit = text_field(metric->unit, TRACE_MAX_METRIC_TEXT_SIZE);
	message.role = metric->role;
	message.weight = metric->weight;
	return message;
}

static GPtrArray *label_list_new(void)
{
	return g_ptr_array_new_with_free_func(g_free);
}

/* `size` is that of the list so far. A label that would take it past the limit is left out. */
static void label_list_add(GPtrArray *list, size_t *size, const char *key, const char *value)
{
	Stk__Label label = STK__LABEL__INIT;

	label.key = text_field(key, TRACE_MAX_LABELS_SIZE);
	label.value = text_field(value, TRACE_MAX_LABELS_SIZE);
	*size += label.key.len + label.value.len + LABEL_OVERHEAD;
	if (*size <= TRACE_MAX_LABELS_SIZE)
		g_ptr_array_add(list, g_memdup2(&label, sizeof label));
}

static void add_opening(SegmentEncoder *encoder, const SegmentOpening *opening)
{
	const TraceOrigin *origin = encoder->config->origin;
	g_autoptr(GPtrArray) labels = label_list_new();
	Stk__Metric metrics[TRACE_MAX_METRICS], *metric_pointers[TRACE_MAX_METRICS];
	Stk__Segment message = STK__SEGMENT__INIT;
	Stk__Slice slice = STK__SLICE__INIT;
	size_t labels_size = 0;

	message.start_unix_ns = opening->start_unix_ns;
	message.start_monotonic_ns = opening->start_monotonic_ns;
	message.time_unit_ns = opening->time_unit_ns;
	message.period_ns = origin->period_ns;
	message.frequency = origin->frequency;
	message.records_waits = opening->records_waits;
	message.host = text_field(origin->host, MAX_FACT_SIZE);
	message.boot_id = text_field(origin->boot_id, MAX_FACT_SIZE);
	message.architecture = text_field(origin->architecture, MAX_FACT_SIZE);
	message.kernel = text_field(origin->kernel, MAX_FACT_SIZE);
	message.agent_version = text_field(origin->agent_version, MAX_FACT_SIZE);
	message.labels_threads = opening->labels_threads;
	slice.id = opening->slice.id;
	slice.from_unix_ns = opening->slice.window.from_ns;
	slice.to_unix_ns = opening->slice.window.to_ns;
	slice.options = text_field(opening->slice.options ?: "", MAX_FACT_SIZE);
	slice.is_chosen = opening->slice.is_chosen;
	slice.has_other_labels = opening->slice.has_other_labels;
	slice.metric = text_field(opening->slice.metric ?: "", MAX_FACT_SIZE);
	message.slice = slice.id ? &slice : NULL;
	for (size_t i = 0; i < origin->label_count; i++)
		label_list_add(labels, &labels_size, origin->labels[i].key,
		               origin->labels[i].value);
	message.labels = (Stk__Label **)labels->pdata;
	message.n_labels = labels->len;
	message.metrics = metric_pointers;
	message.n_metrics = MIN(origin->metric_count, TRACE_MAX_METRICS);
	for (size_t i = 0; i < message.n_metrics; i++) {
		metrics[i] = metric_message(&origin->metrics[i]);
		metric_pointers[i] = &metrics[i];
	}
	payload_add_message(encoder->payload, RECORD_SEGMENT, &message.base);
}

SegmentEncoder *segment_encoder_new(const TraceWriterConfig *config, Payload *payload,
                                    const SegmentOpening *opening)
{
	SegmentEncoder *encoder = g_new(SegmentEncoder, 1);

	*encoder = (SegmentEncoder){
		.config = config,
		.payload = payload,
		.start_ns = opening->start_ns,
		.time_unit_ns = opening->time_unit_ns,
		.texts = g_string_chunk_new(16 << 10),
		.scratch = g_string_new(NULL),
		.thread_times = g_array_new(FALSE, TRUE, sizeof(int64_t)),
		.stack_nodes = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
		.last_path = g_array_new(FALSE, FALSE, sizeof(PathStep)),
	};
	interner_init(&encoder->modules, sizeof(uint32_t));
	interner_init(&encoder->threads, sizeof(ThreadKey));
	interner_init(&encoder->functions, sizeof(FunctionKey));
	interner_init(&encoder->frames, sizeof(FrameKey));
	interner_init(&encoder->nodes, sizeof(NodeKey));
	add_opening(encoder, opening);
	return encoder;
}

void segment_encoder_free(SegmentEncoder *encoder)
{
	if (!encoder)
		return;
	interner_clear(&encoder->modules);
	interner_clear(&encoder->threads);
	interner_clear(&encoder->functions);
	interner_clear(&encoder->frames);
	interner_clear(&encoder->nodes);
	g_string_chunk_free(encoder->texts);
	g_string_free(encoder->scratch, TRUE);
	g_array_unref(encoder->thread_times);
	g_array_unref(encoder->stack_nodes);
	g_array_unref(encoder->last_path);
	g_free(encoder);
}

bool segment_encoder_is_full(const SegmentEncoder *encoder)
{
	return encoder->nodes.count >= FULL_NODES || encoder->frames.count >= FULL_FRAMES ||
	       encoder->functions.count >= FULL_FUNCTIONS ||
	       encoder->source_count >= FULL_SOURCES || encoder->threads.count >= FULL_THREADS ||
	       encoder->inventory_count >= FULL_INVENTORIES || encoder->text_size >= FULL_TEXT_SIZE;
}

static const char *intern_text(SegmentEncoder *encoder, const char *text)
{
	g_autofree char *cut = NULL;

	if (strnlen(text, TRACE_MAX_NAME_SIZE) == TRACE_MAX_NAME_SIZE)
		text = cut = g_strndup(text, TRACE_MAX_NAME_SIZE);
	return g_string_chunk_insert_const(encoder->texts, text);
}

static uint32_t add_module(SegmentEncoder *encoder, uint32_t callers_number)
{
	bool added;
	uint32_t id = interner_add(&encoder->modules, &callers_number, &added);
	TraceModule module = { .path = "" };
	Stk__Module message = STK__MODULE__INIT;

	if (!added)
		return id;
	encoder->config->describe_module(encoder->config->describe_context, callers_number,
	                                 &module);
	message.n_segments = MIN(module.load_segment_count, TRACE_MAX_LOAD_SEGMENTS);
	g_autofree Stk__LoadSegment *loads = g_new(Stk__LoadSegment, message.n_segments);
	g_autofree Stk__LoadSegment **pointers = g_new(Stk__LoadSegment *, message.n_segments);
	for (size_t i = 0; i < message.n_segments; i++) {
		pointers[i] = &loads[i];
		stk__load_segment__init(&loads[i]);
		loads[i].offset = module.load_segments[i].offset;
		loads[i].address = module.load_segments[i].address;
		loads[i].size = module.load_segments[i].size;
		loads[i].executable = module.load_segments[i].executable;
	}
	message.segments = pointers;
	message.kind = module.kind;
	message.path = text_field(module.path, TRACE_MAX_NAME_SIZE);
	message.build_id = (ProtobufCBinaryData){ module.build_id.size, module.build_id.bytes };
	message.build_id_is_hash = module.build_id.is_hash;
	message.is_executable = module.is_executable;
	message.problem = module.problem;
	payload_add_message(encoder->payload, RECORD_MODULE, &message.base);
	encoder->text_size += protobuf_c_message_get_packed_size(&message.base);
	return id;
}

/* Most are empty, and this runs for every sample. */
static const char *intern_label(SegmentEncoder *encoder, const char *text)
{
	return text && *text ? intern_text(encoder, text) : NULL;
}

/* One text that is equal for equal lists. */
static const char *intern_labels(SegmentEncoder *encoder, const char *const *labels)
{
	if (!labels)
		return NULL;
	GString *text = g_string_truncate(encoder->scratch, 0);

	/* Each text follows its length, in three bytes that are not zero. */
	for (; *labels && text->len <= TRACE_MAX_LABELS_SIZE; labels++) {
		size_t length = strnlen(*labels, TRACE_MAX_LABELS_SIZE);

		for (int shift = 0; shift < 21; shift += 7)
			g_string_append_c(text, (char)(length >> shift | 0x80));
		g_string_append_len(text, *labels, (gssize)length);
	}
	return g_string_chunk_insert_const(encoder->texts, text->str);
}

static uint32_t add_thread(SegmentEncoder *encoder, const TraceThread *thread)
{
	ThreadKey key = { intern_text(encoder, thread->process_name),
		          intern_text(encoder, thread->name),
		          intern_label(encoder, thread->unit),
		          intern_label(encoder, thread->container),
		          intern_labels(encoder, thread->labels),
		          thread->pid,
		          thread->tid,
		          thread->is_named_by_runtime };
	bool added;
	uint32_t id = interner_add(&encoder->threads, &key, &added);
	Stk__Thread message = STK__THREAD__INIT;

	if (!added)
		return id;
	g_autoptr(GPtrArray) labels = label_list_new();
	size_t labels_size = 0;

	for (const char *const *label = thread->labels; label && *label; label += 2)
		label_list_add(labels, &labels_size, label[0], label[1]);
	message.labels = (Stk__Label **)labels->pdata;
	message.n_labels = labels->len;
	message.pid = key.pid;
	message.tid = key.tid;
	message.is_named_by_runtime = thread->is_named_by_runtime;
	message.process_name = text_field(key.process_name, TRACE_MAX_NAME_SIZE);
	message.name = text_field(key.name, TRACE_MAX_NAME_SIZE);
	message.unit = text_field(key.unit ?: "", TRACE_MAX_NAME_SIZE);
	message.container = text_field(key.container ?: "", TRACE_MAX_NAME_SIZE);
	payload_add_message(encoder->payload, RECORD_THREAD, &message.base);
	encoder->text_size += message.process_name.len + message.name.len + message.unit.len +
	                      message.container.len + (key.labels ? strlen(key.labels) : 0);
	g_array_set_size(encoder->thread_times, id + 1);
	return id;
}

static uint32_t add_function(SegmentEncoder *encoder, uint32_t module,
                             const TraceFunction *function)
{
	Payload *payload = encoder->payload;
	/* The texts are copied first, in case describe_module() reuses their buffer. */
	FunctionKey key = {
		.name = intern_text(encoder, function->name),
		.file = intern_text(encoder, function->file),
		.start = function->start,
		.size = function->size,
		.line = function->line,
	};
	bool added;

	key.module = add_module(encoder, module);
	uint32_t id = interner_add(&encoder->functions, &key, &added);
	if (!added)
		return id;
	payload_begin_row(payload, RECORD_FUNCTIONS);
	payload_add_number(payload, RECORD_FUNCTIONS, FUNCTIONS_MODULE, key.module);
	payload_add_number(payload, RECORD_FUNCTIONS, FUNCTIONS_START, key.start);
	payload_add_number(payload, RECORD_FUNCTIONS, FUNCTIONS_SIZE, key.size);
	payload_add_text(payload, RECORD_FUNCTIONS, FUNCTIONS_NAME, key.name);
	payload_add_text(payload, RECORD_FUNCTIONS, FUNCTIONS_FILE, key.file);
	payload_add_number(payload, RECORD_FUNCTIONS, FUNCTIONS_LINE, key.line);
	encoder->text_size += strlen(key.name) + strlen(key.file);
	return id;
}

static void name_function(TraceFunction *function, const SourcePlace *place)
{
	function->name = place->function;
	function->file = place->function_file;
	function->line = place->first_line;
}

static void add_source(SegmentEncoder *encoder, uint32_t module, const SourcePlace *place,
                       bool is_inlined)
{
	Payload *payload = encoder->payload;
	const char *file = g_str_equal(place->file, place->function_file)
	                           ? ""
	                           : intern_text(encoder, place->file);
	TraceFunction function = { 0 };

	name_function(&function, place);
	payload_begin_row(payload, RECORD_SOURCES);
	payload_add_number(payload, RECORD_SOURCES, SOURCES_LINE, place->line);
	payload_add_number(payload, RECORD_SOURCES, SOURCES_FUNCTION,
	                   is_inlined ? add_function(encoder, module, &function) : 0);
	payload_add_text(payload, RECORD_SOURCES, SOURCES_FILE, file);
	encoder->text_size += strlen(file);
	encoder->source_count++;
}

static void add_frame(SegmentEncoder *encoder, const FrameKey *key)
{
	Payload *payload = encoder->payload;
	FrameDescription frame = { .module = key->module, .function = { .name = "", .file = "" } };

	encoder->config->describe_frame(encoder->config->describe_context, key, &frame);
	size_t sources = frame.source ? MIN(frame.source->count, MAX_SOURCE_PLACES) : 0;

	if (sources)
		name_function(&frame.function, frame.source->places);
	uint32_t function = add_function(encoder, frame.module, &frame.function);
	bool is_next = function == encoder->claimed_functions + 1;

	encoder->claimed_functions += is_next;
	for (size_t i = 0; i < sources; i++)
		add_source(encoder, frame.module, &frame.source->places[i], i > 0);
	payload_begin_row(payload, RECORD_FRAMES);
	payload_add_number(payload, RECORD_FRAMES, FRAMES_FUNCTION, is_next ? 0 : function);
	payload_add_number(payload, RECORD_FRAMES, FRAMES_KIND, key->kind);
	payload_add_number(payload, RECORD_FRAMES, FRAMES_POSITION, frame.position);
	payload_add_number(payload, RECORD_FRAMES, FRAMES_SOURCES, sources);
}

static uint32_t add_node(SegmentEncoder *encoder, uint32_t parent, const FrameKey *key,
                         bool continues_chain)
{
	bool new_frame;
	bool new_node;
	uint32_t frame = interner_add(&encoder->frames, key, &new_frame);
	uint32_t node = interner_add(&encoder->nodes, &(NodeKey){ parent, frame }, &new_node);

	if (new_frame)
		add_frame(encoder, key);
	if (new_node) {
		payload_begin_row(encoder->payload, RECORD_NODES);
		payload_add_number(encoder->payload, RECORD_NODES, NODES_PARENT,
		                   continues_chain ? 0 : parent + 1);
		payload_add_number(encoder->payload, RECORD_NODES, NODES_FRAME,
		                   new_frame ? 0 : frame);
	}
	return node;
}

/* Gives the value for a sample's stack column. */
static uint32_t add_stack(SegmentEncoder *encoder, const FrameKey *leaf_first, size_t depth)
{
	uint32_t known_nodes = encoder->nodes.count;
	size_t shared = MIN(depth, encoder->last_path->len);
	uint32_t node = 0;

	g_array_set_size(encoder->last_path, depth);
	for (size_t level = 0; level < depth; level++) {
		PathStep *step = &g_array_index(encoder->last_path, PathStep, level);
		const FrameKey *key = &leaf_first[depth - 1 - level];

		if (level >= shared || memcmp(&step->key, key, sizeof *key) != 0) {
			shared = 0;
			*step = (PathStep){ *key,
				            add_node(encoder, node, key, node > known_nodes) };
		}
		node = step->node;
	}
	return node > known_nodes ? 0 : node + 1;
}

static uint32_t stack_column(SegmentEncoder *encoder, const SampleToWrite *sample, size_t depth)
{
	if (!sample->stack_id || !depth)
		return add_stack(encoder, sample->frames, depth);
	if (sample->stack_id >= encoder->stack_nodes->len)
		g_array_set_size(encoder->stack_nodes, sample->stack_id + 1);
	uint32_t *node = &g_array_index(encoder->stack_nodes, uint32_t, sample->stack_id);

	if (*node)
		return *node + 1;
	uint32_t value = add_stack(encoder, sample->frames, depth);

	*node = g_array_index(encoder->last_path, PathStep, depth - 1).node;
	return value;
}

static uint64_t zigzag(int64_t value)
{
	return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

uint32_t segment_encoder_add_inventory(SegmentEncoder *encoder, const TraceInventory *inventory)
{
	Stk__Inventory message = STK__INVENTORY__INIT;

	if (encoder->inventory_count && inventory->number == encoder->last_inventory)
		return encoder->inventory_count;
	message.number = encoder->last_inventory = inventory->number;
	message.pid = inventory->pid;
	message.heap = inventory->heap;
	message.time_ns = inventory->time_ns - encoder->start_ns;
	message.entries = inventory->entries;
	payload_add_message(encoder->payload, RECORD_INVENTORY, &message.base);
	return ++encoder->inventory_count;
}

static uint64_t age_column(const SampleToWrite *sample, uint32_t unit_ns)
{
	return sample->born_ns ? MAX(sample->time_ns - sample->born_ns, 0) / unit_ns + 1 : 0;
}

void segment_encoder_add_sample(SegmentEncoder *encoder, const SampleToWrite *sample)
{
	Payload *payload = encoder->payload;
	size_t depth = MIN(sample->frame_count, TRACE_MAX_STACK_DEPTH);
	uint32_t thread = add_thread(encoder, &sample->thread);
	int64_t *last_time = &g_array_index(encoder->thread_times, int64_t, thread);
	int64_t time = (sample->time_ns - encoder->start_ns) / encoder->time_unit_ns;
	uint64_t expected =
		(uint64_t)*last_time + encoder->config->origin->period_ns / encoder->time_unit_ns;
	const uint64_t row[SAMPLES_COLUMN_COUNT] = {
		[SAMPLES_STACK] = stack_column(encoder, sample, depth),
		[SAMPLES_THREAD] = thread - 1,
		[SAMPLES_TIME] = zigzag((int64_t)(time - expected)),
		[SAMPLES_KIND] = sample->kind,
		[SAMPLES_WEIGHT] = sample->weight - 1,
		[SAMPLES_END] = depth < sample->frame_count ? STACK_TOO_DEEP : sample->end,
		[SAMPLES_FLAGS] = (sample->unwound_in_kernel ? 0 : SAMPLE_FLAG_UNWOUND_IN_AGENT) |
		                  sample->demand << SAMPLE_DEMAND_SHIFT |
		                  sample->sleeps << SAMPLE_SLEEPS_SHIFT |
		                  sample->cause << SAMPLE_CAUSE_SHIFT |
		                  (sample->is_after_break ? SAMPLE_FLAG_AFTER_BREAK : 0) |
		                  (sample->has_selected_owner ? SAMPLE_FLAG_OWNER_SELECTED : 0),
		[SAMPLES_WOKEN] = sample->woken_tid,
		[SAMPLES_OBJECTS] = sample->objects,
		[SAMPLES_INVENTORY] = sample->inventory ? segment_encoder_add_inventory(
								  encoder, sample->inventory)
		                                        : 0,
		[SAMPLES_AGE] = age_column(sample, encoder->time_unit_ns),
		[SAMPLES_JOINED] = sample->joined,
		[SAMPLES_SKIPPED] = zigzag(sample->skipped),
	};

	*last_time = time;
	payload_begin_row(payload, RECORD_SAMPLES);
	for (unsigned column = 0; column < SAMPLES_COLUMN_COUNT; column++)
		payload_add_number(payload, RECORD_SAMPLES, column, row[column]);
}

void segment_encoder_add_resident(SegmentEncoder *encoder, const TraceResident *resident)
{
	Payload *payload = encoder->payload;

	payload_begin_row(payload, RECORD_RESIDENT);
	payload_add_number(payload, RECORD_RESIDENT, RESIDENT_PID, resident->pid);
	payload_add_number(payload, RECORD_RESIDENT, RESIDENT_KIB, resident->kib);
	payload_add_text(payload, RECORD_RESIDENT, RESIDENT_NAME, resident->name);
}

void segment_encoder_add_loss(SegmentEncoder *encoder, const TraceLoss *loss)
{
	Stk__Loss message = STK__LOSS__INIT;

	message.cause = loss->cause;
	message.samples = loss->samples;
	message.from_ns = loss->from_ns - encoder->start_ns;
	message.to_ns = loss->to_ns - encoder->start_ns;
	message.input = text_field(loss->input ?: "", TRACE_MAX_NAME_SIZE);
	payload_add_message(encoder->payload, RECORD_LOSS, &message.base);
}
