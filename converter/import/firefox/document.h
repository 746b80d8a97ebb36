/*
 * A processed Firefox profile, as it is read. Its tables come column by column and in any order, so
 * they are held until all that a thread refers to is there.
 */
#pragma once

#include <math.h>

#include "converter/import/shared/json.h"
#include "converter/profile/thread_spans.h"

enum {
	FIREFOX_OLDEST_VERSION = 41,
	FIREFOX_NEWEST_VERSION = 75,
	FIREFOX_SHARES_STRINGS = 56, /* the first version that does */
	FIREFOX_SHARES_TABLES = 60,
	FIREFOX_MAX_HELD_BYTES = 512 << 20,
	FIREFOX_MAX_FIELD_SIZE = 4096,
	FIREFOX_MAX_FIELDS = 100, /* of one marker */
};

/* tables.c has their names. Each version has only some. */
typedef enum {
	STACK_FRAME,
	STACK_PREFIX,
	STACK_PREFIX_OFFSET,
	CALL_FUNCTION,
	CALL_ADDRESS,
	CALL_INLINE_DEPTH,
	CALL_LINE,
	CALL_CATEGORY,
	CALL_SUBCATEGORY,
	CALL_LIB,
	CALL_FLAGS,
	FUNCTION_NAME,
	FUNCTION_RESOURCE,
	FUNCTION_FILE,
	FUNCTION_SOURCE,
	FUNCTION_LINE,
	FUNCTION_COLUMN,
	FUNCTION_IS_JS,
	FUNCTION_SHOWN_WITH_JS,
	FUNCTION_FLAGS,
	RESOURCE_LIB,
	SOURCE_FILE,
	SAMPLE_STACK,
	SAMPLE_TIME,
	SAMPLE_TIME_DELTA,
	SAMPLE_WEIGHT,
	SAMPLE_CPU_DELTA,
	SAMPLE_LABEL_SET,
	LABEL_SETS, /* of LabelSetId */
	MARKER_NAME,
	MARKER_START,
	MARKER_END,
	MARKER_PHASE,
	MARKER_CATEGORY,
	COLUMN_COUNT,
} Column;

/* What the model has no place for. */
typedef enum {
	LEFT_COUNTERS,
	LEFT_ALLOCATIONS,
	LEFT_PAGES,
	LEFT_EVENT_DELAYS,
	LEFT_MARKER_STACKS,
	LEFT_MARKER_DETAILS,
	LEFT_FRACTIONS,
	LEFT_OUT_COUNT,
} LeftOut;

typedef struct {
	const char *key; /* NULL ends a marker's payload */
	const char *value;
} PayloadField;

/* A thread, or what the threads share. */
typedef struct {
	GArray *columns[COLUMN_COUNT]; /* of double, NAN for null; may be NULL */
	GPtrArray *strings;
	GArray *payloads; /* of PayloadField */
	const char *name, *process_name, *pid, *tid, *weight_type;
	GStringChunk *texts;
	size_t held_bytes;
} Part;

typedef struct {
	CategoryId id;
	uint32_t first_subcategory; /* in the document's subcategories */
	uint32_t subcategory_count;
} CategoryRow;

typedef struct {
	const char *name;
	JsonReader *json;
	Profile *profile;
	size_t held_bytes;
	bool left_out[LEFT_OUT_COUNT];

	/* From "meta" */
	int64_t version;
	int64_t origin_ns;
	int64_t period_ns;
	double cpu_unit_ns; /* 0 if CPU times are not times */
	bool has_times;
	MetricId own_metric;       /* NO_METRIC unless stacktap wrote the file */
	GArray *categories;        /* of CategoryRow */
	GArray *subcategories;     /* of CategoryId */
	GHashTable *string_fields; /* "TYPE\nKEY" of payload fields that are numbers of strings */

	GArray *libs; /* of ModuleId */
	Part *shared;
	GArray *shared_stacks; /* of StackId by row; NULL until needed */
} Document;

/* Counts memory against the limit, and fails the reading past it. `part` may be NULL. */
void firefox_hold(Document *document, Part *part, size_t bytes);

/* Milliseconds from the start, as Unix time. */
int64_t firefox_time(const Document *document, double ms);

/* Stops at the limits, and takes null for 0. */
int64_t firefox_integer(double number);

/* tables.c */
Part *firefox_read_part(Document *document);
void firefox_free_part(Document *document, Part *part);

/* NAN for null, and past the end. */
static inline double part_cell(const Part *part, Column column, int64_t row)
{
	const GArray *cells = part->columns[column];

	return cells && row >= 0 && row < cells->len ? g_array_index(cells, double, row) : NAN;
}

/* A whole number that is not negative, or else -1. */
static inline int64_t part_index(const Part *part, Column column, int64_t row)
{
	double cell = part_cell(part, column, row);

	return cell >= 0 && cell < 0x1p63 ? (int64_t)cell : -1;
}

static inline guint part_length(const Part *part, Column column)
{
	return part->columns[column] ? part->columns[column]->len : 0;
}

/* A string of the part's own table or else of the shared one. NULL if there is none. */
const char *firefox_string(const Document *document, const Part *part, int64_t index);

/* meta.c */
void firefox_read_meta(Document *document);
void firefox_read_libs(Document *document);

/* 0 if there is no such category. */
CategoryId firefox_category(const Document *document, int64_t category, int64_t subcategory);

/* stacks.c: an array of StackId by row of the part's stack table. */
GArray *firefox_add_stacks(Document *document, const Part *part, GError **error);

/* thread.c */
bool firefox_add_thread(Document *document, const Part *part, GError **error);

/* labels.c. The sample of that row gains its labels, and its thread their host. */
void firefox_read_label_sets(Document *document, Part *part);
Sample firefox_label_sample(Profile *profile, const Part *part, guint row, Sample sample);

/* markers.c. Markers that lack one end reach to that end of `span`. */
void firefox_add_markers(Document *document, const Part *part, ThreadId thread, ThreadSpan span);
