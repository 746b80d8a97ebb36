/*
 * The index of a collector's file: all that reading the file adds to a profile when none of its
 * samples is selected, and enough to know when that is so. It describes the first `size` bytes,
 * which are whole blocks of one run with no gap. docs/trace-format.md has its layout.
 */
#pragma once

#include "common/base/cursor.h"
#include "converter/import/stk/metrics.h"

enum { INDEX_MAX_SIZE = 16 << 20, INDEX_MAX_PARTS = 64 };

/* Each field of a row is a number from 0 to 2^63 - 1. A text is an offset in its part's texts. */
typedef int64_t IndexText;

/* Both ends are inside. */
typedef struct {
	int64_t from_ns;
	int64_t to_ns;
} IndexSpan;

typedef struct {
	int64_t offset;
	int64_t size;
	int64_t first_sequence;
	int64_t last_sequence;
	int64_t is_stand_in;
	int64_t has_command_end;
	IndexSpan covered;
	IndexSpan sampled; /* of those in `taken` */
	StkTaken taken;
} IndexSegment;

/* The samples of all threads that have these labels. */
typedef struct {
	IndexText unit;
	IndexText container;
	int64_t open_keys;
	int64_t is_held;   /* they are entries of inventories, and the span is of their births */
	IndexSpan sampled; /* from the start of the first duration */
} IndexUnit;

typedef struct {
	int64_t cause;
	int64_t samples;
	IndexSpan span;
} IndexLoss;

/* A process's last resident size. */
typedef struct {
	int64_t pid;
	IndexText name;
	int64_t time_ns;
	int64_t kib;
} IndexResident;

/* A heap's last inventory that is complete in the part, or a later one. */
typedef struct {
	int64_t pid;
	int64_t heap;
	int64_t number;
	int64_t time_ns;
	int64_t entries;
	int64_t entries_here;
} IndexInventory;

typedef enum {
	INDEX_SEGMENTS,
	INDEX_UNITS,
	INDEX_LOSSES,
	INDEX_NOTES, /* of IndexText */
	INDEX_RESIDENT,
	INDEX_INVENTORIES,
	INDEX_TABLE_COUNT,
} IndexTable;

/* Segments in a row that open alike. It has at least one. */
typedef struct {
	TraceSegment *segment; /* with nothing but that opening */
	GString *texts;        /* each ends with a zero byte */
	GArray *tables[INDEX_TABLE_COUNT];
} IndexPart;

typedef struct {
	uint64_t run_id;
	int64_t size;
	uint32_t crc;        /* of those bytes */
	int64_t modified_ns; /* the file's, when it had just them; or 0 */
	GPtrArray *parts;
} TraceIndex;

#define INDEX_FOR_EACH(Row, row, part, table) \
	for (__typeof__(Row) *(row) = (void *)(part)->tables[table]->data, \
	                     *end_ = (row) ? (row) + (part)->tables[table]->len : NULL; \
	     (row) != end_; (row)++)

/* Of no bytes yet. */
TraceIndex *trace_index_new(void);
void trace_index_free(TraceIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceIndex, trace_index_free)

/* NULL if `opening` is no Segment record. */
IndexPart *trace_index_add_part(TraceIndex *index, Cursor opening);

static inline const char *index_part_text(const IndexPart *part, IndexText text)
{
	return (uint64_t)text < part->texts->len ? part->texts->str + text : "";
}

GBytes *trace_index_encode(const TraceIndex *index);

/* NULL unless the bytes are an intact index of this version. */
TraceIndex *trace_index_decode(Cursor bytes);
