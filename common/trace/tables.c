#include "common/trace/tables.h"

#include "common/elf/source_place.h"

enum { MAX_COLUMNS = SAMPLES_COLUMN_COUNT };

typedef struct {
	Cursor columns[MAX_COLUMNS]; /* an absent one has no data */
	bool failed;
} Table;

static inline uint64_t next_number(Table *table, unsigned tag)
{
	Cursor *column = &table->columns[tag];

	if (!column->data)
		return 0;
	uint64_t value = cursor_uleb(column);
	table->failed |= column->failed;
	return value;
}

static inline uint64_t next_below(Table *table, unsigned tag, uint64_t limit)
{
	uint64_t value = next_number(table, tag);

	table->failed |= value >= limit;
	return table->failed ? 0 : value;
}

static const char *next_text(Table *table, unsigned tag, TraceSegment *segment)
{
	Cursor *column = &table->columns[tag];
	const char *text = column->data ? cursor_string(column) : "";

	table->failed |= column->failed;
	return *text ? g_string_chunk_insert(segment->texts, text) : "";
}

/* A row of `rows`, where 0 stands for the one after the last that a 0 stood for. */
static uint32_t next_reference(Table *table, unsigned tag, const GArray *rows, uint32_t *claimed)
{
	uint32_t id = next_below(table, tag, rows->len);

	if (!id)
		id = ++*claimed;
	table->failed |= id >= rows->len;
	return id;
}

static GArray *read_function(TraceSegment *segment, Table *table)
{
	StoredFunction row = {
		.module = next_below(table, FUNCTIONS_MODULE, segment->modules->len),
		.function = {
			.start = next_number(table, FUNCTIONS_START),
			.size = next_number(table, FUNCTIONS_SIZE),
			.name = next_text(table, FUNCTIONS_NAME, segment),
			.file = next_text(table, FUNCTIONS_FILE, segment),
			.line = next_number(table, FUNCTIONS_LINE),
		},
	};

	table->failed |= !row.module;
	return g_array_append_val(segment->functions, row);
}

static GArray *read_source(TraceSegment *segment, Table *table)
{
	StoredSource row = {
		.function = next_below(table, SOURCES_FUNCTION, segment->functions->len),
		.line = next_below(table, SOURCES_LINE, UINT32_MAX),
		.file = next_text(table, SOURCES_FILE, segment),
	};

	return g_array_append_val(segment->sources, row);
}

static GArray *read_frame(TraceSegment *segment, Table *table)
{
	StoredFrame row = {
		.function = next_reference(table, FRAMES_FUNCTION, segment->functions,
		                           &segment->claimed_functions),
		.kind = next_below(table, FRAMES_KIND, INT32_MAX),
		.position = next_number(table, FRAMES_POSITION),
		.first_source = segment->claimed_sources + 1,
		.source_count = next_below(table, FRAMES_SOURCES, MAX_SOURCE_PLACES + 1),
	};

	segment->claimed_sources += row.source_count;
	table->failed |= segment->claimed_sources >= segment->sources->len;
	return g_array_append_val(segment->frames, row);
}

/* Most of a segment's rows are nodes, so they are written in place. */
static bool read_nodes(TraceSegment *segment, Table *table, uint64_t rows,
                       const RecordVisitor *visitor)
{
	uint32_t id = segment->nodes->len, end = id + MIN(rows, TRACE_MAX_ROWS + 1 - id);
	bool fits = end - id == rows;
	StoredNode *nodes = (void *)g_array_set_size(segment->nodes, end)->data;

	for (; id < end; id++) {
		uint32_t parent = next_below(table, NODES_PARENT, id + 1);
		StoredNode *row = &nodes[id];

		row->parent = parent ? parent - 1 : id - 1;
		row->frame = next_reference(table, NODES_FRAME, segment->frames,
		                            &segment->claimed_frames);
		row->continues_chain = !parent;
		row->depth = nodes[row->parent].depth + 1;
		if (table->failed || row->depth > TRACE_MAX_STACK_DEPTH)
			break;
		if (visitor->row)
			visitor->row(visitor->context, RECORD_NODES, id);
	}
	g_array_set_size(segment->nodes, id);
	return id == end && fits;
}

static uint32_t next_stack(TraceSegment *segment, Table *table)
{
	const GArray *nodes = segment->nodes;
	uint32_t value = next_below(table, SAMPLES_STACK, nodes->len + 1);

	if (value)
		return value - 1;
	uint32_t node = segment->claimed_nodes + 1;
	table->failed |= node >= nodes->len;
	while (node + 1 < nodes->len && g_array_index(nodes, StoredNode, node + 1).continues_chain)
		node++;
	return segment->claimed_nodes = node;
}

static uint64_t next_signed(Table *table, unsigned tag)
{
	uint64_t zigzag = next_number(table, tag);

	return (zigzag >> 1) ^ -(zigzag & 1);
}

static int64_t next_time(TraceSegment *segment, Table *table, uint32_t thread, uint64_t period)
{
	uint64_t *time = &g_array_index(segment->thread_times, uint64_t, thread);
	int64_t ns;

	*time += period + next_signed(table, SAMPLES_TIME);
	table->failed |= __builtin_mul_overflow((int64_t)*time, segment->time_unit_ns, &ns) ||
	                 !trace_segment_time(segment, ns, &ns);
	return ns;
}

static int64_t next_birth(const TraceSegment *segment, Table *table, int64_t time_ns)
{
	uint64_t age = next_number(table, SAMPLES_AGE);
	int64_t age_ns;

	if (!age || __builtin_mul_overflow(age - 1, segment->time_unit_ns, &age_ns) ||
	    age_ns > time_ns)
		return 0;
	return time_ns - age_ns;
}

static bool read_samples(TraceSegment *segment, Table *table, uint64_t rows,
                         const RecordVisitor *visitor)
{
	uint64_t period = segment->origin.period_ns / segment->time_unit_ns;

	for (; rows; rows--) {
		uint64_t flags = next_number(table, SAMPLES_FLAGS);
		StoredSample sample = {
			.kind = next_below(table, SAMPLES_KIND, INT32_MAX),
			.weight = (int64_t)next_below(table, SAMPLES_WEIGHT, INT64_MAX) + 1,
			.thread = next_below(table, SAMPLES_THREAD, segment->threads->len - 1) + 1,
			.node = next_stack(segment, table),
			.end = next_below(table, SAMPLES_END, INT32_MAX),
			.unwound_in_kernel = !(flags & SAMPLE_FLAG_UNWOUND_IN_AGENT),
			.demand = flags >> SAMPLE_DEMAND_SHIFT & SAMPLE_DEMAND_MASK,
			.sleeps = flags >> SAMPLE_SLEEPS_SHIFT & SAMPLE_SLEEPS_MASK,
			.cause = flags >> SAMPLE_CAUSE_SHIFT & SAMPLE_CAUSE_MASK,
			.woken_tid = next_number(table, SAMPLES_WOKEN),
			.objects = (int64_t)next_below(table, SAMPLES_OBJECTS, INT64_MAX),
			.joined = next_below(table, SAMPLES_JOINED, UINT32_MAX),
			.inventory =
				next_below(table, SAMPLES_INVENTORY, segment->inventories->len),
			.skipped = (int64_t)next_signed(table, SAMPLES_SKIPPED),
			.is_after_break = flags & SAMPLE_FLAG_AFTER_BREAK,
			.has_selected_owner = flags & SAMPLE_FLAG_OWNER_SELECTED,
		};

		if (!table->failed)
			sample.time_ns = next_time(segment, table, sample.thread, period);
		sample.born_ns = next_birth(segment, table, sample.time_ns);
		if (table->failed)
			return false;
		if (visitor->sample)
			visitor->sample(visitor->context, &sample);
	}
	return true;
}

static bool read_resident(Table *table, uint64_t rows, const RecordVisitor *visitor)
{
	Cursor *names = &table->columns[RESIDENT_NAME];

	for (; rows; rows--) {
		TraceResident row = { next_below(table, RESIDENT_PID, UINT32_MAX),
			              next_below(table, RESIDENT_KIB, INT64_MAX >> 10),
			              names->data ? cursor_string(names) : "" };

		if (table->failed || names->failed)
			return false;
		if (visitor->resident)
			visitor->resident(visitor->context, &row);
	}
	return true;
}

static const struct {
	unsigned column_count;
	GArray *(*read_row)(TraceSegment *segment, Table *table); /* gives the array that grew */
} TABLES[] = {
	[RECORD_FUNCTIONS] = { FUNCTIONS_COLUMN_COUNT, read_function },
	[RECORD_SOURCES] = { SOURCES_COLUMN_COUNT, read_source },
	[RECORD_FRAMES] = { FRAMES_COLUMN_COUNT, read_frame },
	[RECORD_NODES] = { NODES_COLUMN_COUNT, NULL },
	[RECORD_SAMPLES] = { SAMPLES_COLUMN_COUNT, NULL },
	[RECORD_RESIDENT] = { RESIDENT_COLUMN_COUNT, NULL },
};

bool trace_table_read(TraceSegment *segment, RecordKind kind, Cursor record,
                      const RecordVisitor *visitor)
{
	uint64_t rows = cursor_uleb(&record);
	Table table = { 0 };

	while (cursor_remaining(&record)) {
		uint64_t tag = cursor_uleb(&record);
		Cursor column = cursor_slice(&record, cursor_uleb(&record));

		if (tag < TABLES[kind].column_count)
			table.columns[tag] = column;
		else if (visitor->unknown_column && !record.failed)
			visitor->unknown_column(visitor->context, kind, tag, column.size);
	}
	if (record.failed || rows > record.size)
		return false;
	if (kind == RECORD_RESIDENT)
		return read_resident(&table, rows, visitor);
	if (kind == RECORD_NODES)
		return read_nodes(segment, &table, rows, visitor);
	if (kind == RECORD_SAMPLES)
		return read_samples(segment, &table, rows, visitor);
	for (; rows; rows--) {
		uint32_t id = TABLES[kind].read_row(segment, &table)->len - 1;

		if (table.failed || id > TRACE_MAX_ROWS)
			return false;
		if (visitor->row)
			visitor->row(visitor->context, kind, id);
	}
	return true;
}
