#include "converter/import/stk/index/gathering.h"

#include "common/base/clock.h"
#include "converter/import/stk/owners.h"

/* How much of a row's start tells it from the others of its table. 0 if all rows are kept. */
static const size_t KEY_SIZES[INDEX_TABLE_COUNT] = {
	[INDEX_UNITS] = offsetof(IndexUnit, sampled),
	[INDEX_NOTES] = sizeof(IndexText),
	[INDEX_RESIDENT] = offsetof(IndexResident, time_ns),
	[INDEX_INVENTORIES] = offsetof(IndexInventory, time_ns),
};

static const IndexSpan NO_TIME = { INT64_MAX, 0 };

struct IndexGathering {
	IndexPart *part;
	GHashTable *texts; /* their offsets, plus 1 */
	Interner keys[INDEX_TABLE_COUNT];
	const BlockHeader *block;

	/* Of the current segment. */
	const TraceSegment *segment;
	StkMetrics metrics;
	GArray *units; /* of guint, two for each thread: a row of INDEX_UNITS plus 1, or 0 */
};

static void *row_at(const IndexPart *part, IndexTable table, guint index)
{
	GArray *rows = part->tables[table];

	return rows->data + (size_t)index * g_array_get_element_size(rows);
}

IndexGathering *index_gathering_new(IndexPart *part)
{
	IndexGathering *gathering = g_new0(IndexGathering, 1);
	const char *texts = part->texts->str;

	gathering->part = part;
	gathering->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	gathering->units = g_array_new(FALSE, TRUE, sizeof(guint));
	for (size_t at = 0; at < part->texts->len; at += strlen(texts + at) + 1)
		g_hash_table_insert(gathering->texts, g_strdup(texts + at),
		                    GSIZE_TO_POINTER(at + 1));
	for (IndexTable table = 0; table < INDEX_TABLE_COUNT; table++) {
		if (KEY_SIZES[table])
			interner_init(&gathering->keys[table], KEY_SIZES[table]);
		for (guint i = 0; KEY_SIZES[table] && i < part->tables[table]->len; i++)
			interner_add(&gathering->keys[table], row_at(part, table, i), NULL);
	}
	return gathering;
}

/* The importer would drop them too. */
static void drop_replaced_inventories(IndexPart *part)
{
	g_autofree uint64_t *latest = g_new0(uint64_t, part->tables[INDEX_INVENTORIES]->len + 1);
	g_auto(Interner) heaps;
	guint kept = 0;

	interner_init(&heaps, offsetof(IndexInventory, number));
	INDEX_FOR_EACH (IndexInventory, row, part, INDEX_INVENTORIES) {
		uint32_t heap = interner_add(&heaps, row, NULL);

		if (row->entries_here >= row->entries)
			latest[heap] = MAX(latest[heap], (uint64_t)row->number);
	}
	INDEX_FOR_EACH (IndexInventory, row, part, INDEX_INVENTORIES)
		if ((uint64_t)row->number >= latest[interner_find(&heaps, row)])
			*(IndexInventory *)row_at(part, INDEX_INVENTORIES, kept++) = *row;
	g_array_set_size(part->tables[INDEX_INVENTORIES], kept);
}

void index_gathering_free(IndexGathering *gathering)
{
	if (!gathering)
		return;
	drop_replaced_inventories(gathering->part);
	for (IndexTable table = 0; table < INDEX_TABLE_COUNT; table++)
		if (KEY_SIZES[table])
			interner_clear(&gathering->keys[table]);
	g_hash_table_unref(gathering->texts);
	g_array_unref(gathering->units);
	g_free(gathering);
}

bool index_gathering_is_full(const IndexGathering *gathering)
{
	GArray *const *tables = gathering->part->tables;
	size_t size = gathering->part->texts->len;

	for (IndexTable table = 0; table < INDEX_TABLE_COUNT; table++)
		size += (size_t)tables[table]->len * g_array_get_element_size(tables[table]);
	return size > INDEX_MAX_SIZE;
}

static IndexText add_text(IndexGathering *gathering, const char *text)
{
	GString *texts = gathering->part->texts;
	size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(gathering->texts, text));

	if (!place) {
		place = texts->len + 1;
		g_hash_table_insert(gathering->texts, g_strdup(text), GSIZE_TO_POINTER(place));
		g_string_append_len(texts, text, (gssize)strlen(text) + 1);
	}
	return (IndexText)place - 1;
}

/* The place of the row with the key of `row`, which is added if there is none. */
static guint find_row(IndexGathering *gathering, IndexTable table, const void *row)
{
	bool is_new;
	uint32_t id = interner_add(&gathering->keys[table], row, &is_new);

	if (is_new)
		g_array_append_vals(gathering->part->tables[table], row, 1);
	return id - 1;
}

static IndexSegment *current_segment(const IndexGathering *gathering)
{
	return row_at(gathering->part, INDEX_SEGMENTS,
	              gathering->part->tables[INDEX_SEGMENTS]->len - 1);
}

static void begin_segment(void *context, const TraceSegment *segment)
{
	IndexGathering *gathering = context;

	gathering->segment = segment;
	stk_metrics_begin(&gathering->metrics, NULL, segment);
	g_array_set_size(gathering->units, 0);
	current_segment(gathering)->sampled = NO_TIME;
}

static IndexInventory *find_inventory(IndexGathering *gathering, uint32_t id)
{
	TraceInventory record = g_array_index(gathering->segment->inventories, TraceInventory, id);
	IndexInventory row = { record.pid,     record.heap,    (int64_t)record.number,
		               record.time_ns, record.entries, 0 };

	return row_at(gathering->part, INDEX_INVENTORIES,
	              find_row(gathering, INDEX_INVENTORIES, &row));
}

static void add_row(void *gathering, RecordKind kind, uint32_t id)
{
	if (kind == RECORD_INVENTORY)
		find_inventory(gathering, id);
}

static IndexUnit *find_unit(IndexGathering *gathering, uint32_t thread_id, bool is_held)
{
	const TraceSegment *segment = gathering->segment;

	if (gathering->units->len < 2 * segment->threads->len)
		g_array_set_size(gathering->units, 2 * segment->threads->len);
	guint *place = &g_array_index(gathering->units, guint, 2 * thread_id + is_held);

	if (!*place) {
		const TraceThread *thread =
			&g_array_index(segment->threads, TraceThread, thread_id);
		IndexUnit row = { .unit = add_text(gathering, thread->unit),
			          .open_keys = stk_thread_open_keys(segment, thread),
			          .is_held = is_held,
			          .sampled = NO_TIME };

		row.container = add_text(gathering, thread->container);
		*place = find_row(gathering, INDEX_UNITS, &row) + 1;
	}
	return row_at(gathering->part, INDEX_UNITS, *place - 1);
}

static void widen(IndexSpan *span, int64_t from_ns, int64_t to_ns)
{
	*span = (IndexSpan){ MIN(span->from_ns, MAX(from_ns, 0)), MAX(span->to_ns, to_ns) };
}

static void add_entry(IndexGathering *gathering, const StoredSample *sample)
{
	int64_t born_ns = MAX(sample->born_ns, 1);

	if (!sample->inventory)
		return;
	IndexInventory *inventory = find_inventory(gathering, sample->inventory);

	inventory->entries_here = add_saturating(inventory->entries_here, 1);
	widen(&find_unit(gathering, sample->thread, true)->sampled, born_ns, born_ns);
}

static void add_sample(void *context, const StoredSample *sample)
{
	IndexGathering *gathering = context;
	const StkKind *kind = stk_metrics_find(&gathering->metrics, sample->kind);

	if (kind && kind->is_held)
		add_entry(gathering, sample);
	if (kind && (kind->is_held || kind->is_waker))
		return;
	int64_t from_ns = sample->time_ns - (kind && kind->is_duration ? sample->weight : 0);
	IndexSegment *segment = current_segment(gathering);
	StkTaken taken = stk_metrics_count(
		kind, sample,
		&g_array_index(gathering->segment->threads, TraceThread, sample->thread));

	widen(&find_unit(gathering, sample->thread, false)->sampled, from_ns, sample->time_ns);
	if (taken.ticks || taken.others)
		widen(&segment->sampled, from_ns, sample->time_ns);
	segment->taken.ticks = add_saturating(segment->taken.ticks, taken.ticks);
	segment->taken.others += taken.others;
}

static void add_loss(void *context, const TraceLoss *loss)
{
	IndexLoss row = { loss->cause, (int64_t)loss->samples, { loss->from_ns, loss->to_ns } };

	g_array_append_val(((IndexGathering *)context)->part->tables[INDEX_LOSSES], row);
}

static void add_resident(void *context, const TraceResident *resident)
{
	IndexGathering *gathering = context;
	IndexResident row = { resident->pid, add_text(gathering, resident->name),
		              gathering->block->end_ns, (int64_t)resident->kib };
	IndexResident *last =
		row_at(gathering->part, INDEX_RESIDENT, find_row(gathering, INDEX_RESIDENT, &row));

	if (row.time_ns >= last->time_ns)
		*last = row;
}

static void add_note(void *gathering, const char *text)
{
	find_row(gathering, INDEX_NOTES, &(IndexText){ add_text(gathering, text) });
}

static void note_command_end(void *gathering)
{
	current_segment(gathering)->has_command_end = true;
}

RecordVisitor index_gathering_visitor(IndexGathering *gathering, const BlockHeader *block)
{
	gathering->block = block;
	return (RecordVisitor){ .context = gathering,
		                .segment = begin_segment,
		                .row = add_row,
		                .sample = add_sample,
		                .loss = add_loss,
		                .resident = add_resident,
		                .note = add_note,
		                .command_end = note_command_end };
}
