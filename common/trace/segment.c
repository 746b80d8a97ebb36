#include "common/trace/segment.h"

#include "common/trace/metrics.h"
#include "common/trace/trace.pb-c.h"

enum { MAX_LABELS = 2048 };

static void free_message(void *message)
{
	protobuf_c_message_free_unpacked(*(ProtobufCMessage **)message, NULL);
}

#define auto_message __attribute__((cleanup(free_message)))

static void *unpack(const ProtobufCMessageDescriptor *descriptor, Cursor record)
{
	if (record.size > TRACE_MAX_MESSAGE_SIZE)
		return NULL;
	return protobuf_c_message_unpack(descriptor, NULL, record.size, record.data);
}

static const char *keep_text(TraceSegment *segment, ProtobufCBinaryData text)
{
	if (!text.len)
		return "";
	return g_string_chunk_insert_len(segment->texts, (const char *)text.data, (gssize)text.len);
}

static void *keep_array(TraceSegment *segment, size_t count, size_t element_size)
{
	void *array = g_malloc_n(count, element_size);

	g_ptr_array_add(segment->allocations, array);
	return array;
}

static GArray *new_table(size_t row_size)
{
	return g_array_set_size(g_array_new(FALSE, TRUE, row_size), 1);
}

static TraceOrigin read_origin(TraceSegment *segment, const Stk__Segment *message)
{
	TraceLabel *labels = keep_array(segment, message->n_labels, sizeof *labels);

	for (size_t i = 0; i < message->n_labels; i++) {
		labels[i].key = keep_text(segment, message->labels[i]->key);
		labels[i].value = keep_text(segment, message->labels[i]->value);
	}
	return (TraceOrigin){
		.host = keep_text(segment, message->host),
		.boot_id = keep_text(segment, message->boot_id),
		.architecture = keep_text(segment, message->architecture),
		.kernel = keep_text(segment, message->kernel),
		.agent_version = keep_text(segment, message->agent_version),
		.labels = labels,
		.label_count = message->n_labels,
		.frequency = message->frequency,
		.period_ns = message->period_ns,
	};
}

static bool are_metrics_within_limits(const Stk__Segment *message)
{
	for (size_t i = 0; i < message->n_metrics; i++)
		if (MAX(message->metrics[i]->name.len, message->metrics[i]->unit.len) >
		    TRACE_MAX_METRIC_TEXT_SIZE)
			return false;
	return message->n_metrics <= TRACE_MAX_METRICS;
}

static void read_metrics(TraceSegment *segment, const Stk__Segment *message)
{
	GArray *metrics = g_array_new(FALSE, FALSE, sizeof(TraceMetric));

	for (size_t i = 0; i < message->n_metrics; i++) {
		const Stk__Metric *stored = message->metrics[i];
		TraceMetric metric = { stored->sample_kind, keep_text(segment, stored->name),
			               keep_text(segment, stored->unit), stored->role,
			               stored->weight };

		g_array_append_val(metrics, metric);
	}
	segment->declares_metrics = metrics->len;
	if (!segment->declares_metrics) {
		g_array_append_vals(metrics, CLOCK_METRICS, G_N_ELEMENTS(CLOCK_METRICS));
		g_array_append_vals(metrics, WAIT_METRICS, IMPLIED_WAIT_METRICS);
		g_array_append_vals(metrics, CALL_METRICS, G_N_ELEMENTS(CALL_METRICS));
	}
	segment->origin.metrics = (const TraceMetric *)metrics->data;
	segment->origin.metric_count = metrics->len;
	g_ptr_array_add(segment->allocations, g_array_free(metrics, FALSE));
}

static TraceSlice read_slice(TraceSegment *segment, const Stk__Slice *message)
{
	if (!message || !message->id)
		return (TraceSlice){ .window = { INT64_MIN, INT64_MAX } };
	return (TraceSlice){ message->id,
		             { message->from_unix_ns, MAX(message->to_unix_ns, 1) },
		             message->options.len ? keep_text(segment, message->options) : NULL,
		             message->is_chosen,
		             message->has_other_labels,
		             message->metric.len ? keep_text(segment, message->metric) : NULL };
}

static GBytes *pack_without_start(Stk__Segment *message)
{
	message->start_unix_ns = message->start_monotonic_ns = 0;
	uint8_t *bytes = g_malloc(stk__segment__get_packed_size(message));

	return g_bytes_new_take(bytes, stk__segment__pack(message, bytes));
}

TraceSegment *trace_segment_new(Cursor record)
{
	auto_message Stk__Segment *message = unpack(&stk__segment__descriptor, record);

	if (!message || !message->time_unit_ns || message->period_ns < 0 ||
	    message->start_unix_ns < 0 || message->n_labels > MAX_LABELS ||
	    !are_metrics_within_limits(message))
		return NULL;
	TraceSegment *segment = g_new(TraceSegment, 1);
	*segment = (TraceSegment){
		.start_ns = message->start_unix_ns,
		.start_monotonic_ns = message->start_monotonic_ns,
		.time_unit_ns = message->time_unit_ns,
		.records_waits = message->records_waits,
		.labels_threads = message->labels_threads,
		.modules = new_table(sizeof(TraceModule)),
		.threads = new_table(sizeof(TraceThread)),
		.functions = new_table(sizeof(StoredFunction)),
		.sources = new_table(sizeof(StoredSource)),
		.frames = new_table(sizeof(StoredFrame)),
		.nodes = new_table(sizeof(StoredNode)),
		.inventories = new_table(sizeof(TraceInventory)),
		.thread_times = new_table(sizeof(uint64_t)),
		.texts = g_string_chunk_new(16 << 10),
		.allocations = g_ptr_array_new_with_free_func(g_free),
	};
	segment->origin = read_origin(segment, message);
	segment->slice = read_slice(segment, message->slice);
	read_metrics(segment, message);
	segment->opening = pack_without_start(message);
	return segment;
}

void trace_segment_free(TraceSegment *segment)
{
	if (!segment)
		return;
	g_bytes_unref(segment->opening);
	g_array_unref(segment->modules);
	g_array_unref(segment->threads);
	g_array_unref(segment->functions);
	g_array_unref(segment->sources);
	g_array_unref(segment->frames);
	g_array_unref(segment->nodes);
	g_array_unref(segment->inventories);
	g_array_unref(segment->thread_times);
	g_string_chunk_free(segment->texts);
	g_ptr_array_unref(segment->allocations);
	g_free(segment);
}

bool trace_segment_read_module(TraceSegment *segment, Cursor record)
{
	auto_message Stk__Module *message = unpack(&stk__module__descriptor, record);

	if (!message || message->build_id.len > MAX_BUILD_ID_SIZE ||
	    segment->modules->len > TRACE_MAX_ROWS || message->n_segments > TRACE_MAX_LOAD_SEGMENTS)
		return false;
	segment->load_segment_count += message->n_segments;
	if (segment->load_segment_count > TRACE_MAX_ROWS)
		return false;
	LoadSegment *loads = keep_array(segment, message->n_segments, sizeof *loads);
	for (size_t i = 0; i < message->n_segments; i++) {
		const Stk__LoadSegment *load = message->segments[i];

		loads[i] =
			(LoadSegment){ load->offset, load->address, load->size, load->executable };
	}
	TraceModule module = {
		.kind = message->kind,
		.path = keep_text(segment, message->path),
		.build_id = { .size = message->build_id.len, .is_hash = message->build_id_is_hash },
		.load_segments = loads,
		.load_segment_count = message->n_segments,
		.is_executable = message->is_executable,
		.problem = message->problem < MODULE_PROBLEM_COUNT ? message->problem : 0,
	};
	if (module.build_id.size)
		memcpy(module.build_id.bytes, message->build_id.data, module.build_id.size);
	g_array_append_val(segment->modules, module);
	return true;
}

static const char *const *read_thread_labels(TraceSegment *segment, const Stk__Thread *message)
{
	if (!message->n_labels)
		return NULL;
	const char **labels = keep_array(segment, 2 * message->n_labels + 1, sizeof *labels);

	for (size_t i = 0; i < message->n_labels; i++) {
		labels[2 * i] = keep_text(segment, message->labels[i]->key);
		labels[2 * i + 1] = keep_text(segment, message->labels[i]->value);
	}
	labels[2 * message->n_labels] = NULL;
	return labels;
}

bool trace_segment_read_thread(TraceSegment *segment, Cursor record)
{
	auto_message Stk__Thread *message = unpack(&stk__thread__descriptor, record);

	if (!message || segment->threads->len > TRACE_MAX_ROWS || message->n_labels > MAX_LABELS)
		return false;
	segment->thread_label_count += message->n_labels;
	if (segment->thread_label_count > TRACE_MAX_ROWS)
		return false;
	TraceThread thread = {
		.pid = message->pid,
		.tid = message->tid,
		.process_name = keep_text(segment, message->process_name),
		.name = keep_text(segment, message->name),
		.unit = keep_text(segment, message->unit),
		.container = keep_text(segment, message->container),
		.labels = read_thread_labels(segment, message),
		.is_named_by_runtime = message->is_named_by_runtime,
	};
	g_array_append_val(segment->threads, thread);
	g_array_set_size(segment->thread_times, segment->threads->len);
	return true;
}

bool trace_segment_read_inventory(TraceSegment *segment, Cursor record)
{
	auto_message Stk__Inventory *message = unpack(&stk__inventory__descriptor, record);

	if (!message || segment->inventories->len > TRACE_MAX_ROWS)
		return false;
	TraceInventory inventory = { message->number, message->pid, message->heap, 0,
		                     message->entries };

	if (!trace_segment_time(segment, message->time_ns, &inventory.time_ns))
		return false;
	g_array_append_val(segment->inventories, inventory);
	return true;
}

bool trace_segment_read_loss(TraceSegment *segment, Cursor record, TraceLoss *loss)
{
	auto_message Stk__Loss *message = unpack(&stk__loss__descriptor, record);

	if (!message)
		return false;
	*loss = (TraceLoss){ .cause = message->cause, .samples = message->samples };
	if (message->input.len)
		loss->input = keep_text(segment, message->input);
	return trace_segment_time(segment, message->from_ns, &loss->from_ns) &&
	       trace_segment_time(segment, message->to_ns, &loss->to_ns);
}

bool trace_segment_read_gap(TraceSegment *segment, Cursor record, TraceGap *gap)
{
	auto_message Stk__Gap *message = unpack(&stk__gap__descriptor, record);

	if (!message || message->from_unix_ns < 0 || message->to_unix_ns < 0)
		return false;
	*gap = (TraceGap){
		.kind = message->kind < TRACE_GAP_KIND_COUNT ? message->kind : TRACE_GAP_MISSING,
		.from_ns = message->from_unix_ns,
		.to_ns = message->to_unix_ns,
		.description = keep_text(segment, message->description),
		.host = keep_text(segment, message->host),
		.samples = message->samples,
	};
	return true;
}

bool trace_read_part(Cursor record, TracePart *part)
{
	auto_message Stk__Part *message = unpack(&stk__part__descriptor, record);

	if (message)
		*part = (TracePart){ message->run_id, message->sequence, message->is_untimed };
	return message;
}

bool trace_read_left_out(Cursor record, TraceLeftOut *left_out)
{
	auto_message Stk__LeftOut *message = unpack(&stk__left_out__descriptor, record);

	if (message)
		*left_out =
			(TraceLeftOut){ message->samples, message->kinds, message->dropped_kinds };
	return message;
}

SourcePlace trace_segment_source_place(const TraceSegment *segment, const StoredFrame *frame,
                                       uint32_t index)
{
	StoredSource source =
		g_array_index(segment->sources, StoredSource, frame->first_source + index);
	TraceFunction function = g_array_index(segment->functions, StoredFunction,
	                                       source.function ?: frame->function)
	                                 .function;

	return (SourcePlace){ function.name, function.file, function.line, source.line,
		              *source.file ? source.file : function.file };
}
