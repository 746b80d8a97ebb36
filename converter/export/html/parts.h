/*
 * The parts of the HTML report. The page computes every view from a call tree and rows of values,
 * which it gets as a JSON head and columns of numbers. web/report/data.js reads them.
 */
#pragma once

#include "common/base/clock.h"
#include "converter/export/shared/waits.h"
#include "converter/streams/json_writer.h"

/* Longer names and paths are cut. */
enum { REPORT_MAX_TEXT_BYTES = 4000 };

/* The agent adds up the waits of tasks over a block of this length, and writes them at its end. */
#define REPORT_LUMP_NS (800 * NS_PER_MS)

typedef struct ReportExcerpts ReportExcerpts;

typedef struct {
	const Profile *profile;
	const ExportOptions *options;
	const Assessment *assessment; /* in a comparison, AFTER's */
	const CallTree *tree;         /* top down, with lines told apart */
	/* By SampleId: where its stack ends with its waker's, or 0. The tree has it end without. */
	const CallNodeId *woken_nodes;
	bool shows_wakers;              /* at first */
	GArray *columns;                /* of MetricId: those whose values the page gets */
	bool *is_lumped;                /* by column */
	int64_t *weights;               /* by SampleId: how much it matters to any column */
	const ReportExcerpts *excerpts; /* NULL without --source */
} ReportSource;

ReportExcerpts *report_excerpts_new(const ReportSource *source);
void report_excerpts_free(ReportExcerpts *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportExcerpts, report_excerpts_free)

/* The number, from 1, of what was found of the source around that line; or 0. `all` may be NULL. */
uint32_t report_excerpt_of(const ReportExcerpts *all, const CallSite *site);

/* Says on stderr which files went in, and which did not. */
void report_excerpts_announce(const ReportExcerpts *all);

/* How much of a profile a report may hold. */
typedef struct {
	size_t tree_bytes;
	size_t leaf_bytes; /* for the names of the functions where pruned stacks end */
	uint32_t threads;
	uint32_t slices;
	uint32_t stalls;
	uint32_t spikes;
	uint32_t label_values; /* of each key */
} ReportLimits;

/* Where pruned stacks have a function. web/report/bounds.js tells from it what is exact. */
typedef enum {
	INSIDE_PRUNED = 1 << 0,
	BELOW_PRUNED = 1 << 1, /* as their leaf, which is kept */
} PruningFlags;

/* The tree as the page gets it: pruned, and numbered in preorder. */
typedef struct {
	CallTree *pruned;
	GArray *order;     /* of CallNodeId, by number; the root is first */
	GArray *climbs;    /* of uint32_t: the steps from the node before up to this one's parent */
	uint32_t *numbers; /* by CallNodeId */
	CallNodeId *woken_nodes; /* as in ReportSource */
	bool is_pruned;
	bool lacks_leaves;
	GHashTable *pruned_names; /* from a function's distinct name to its PruningFlags */
} ReportTree;

/* Gives a new array for `woken_nodes`, whether or not --wakers has joined the stacks. */
CallNodeId *report_part_wakers(CallTree *tree, bool *were_joined);

/* Fills in `woken_nodes`. Past the budget, the lightest wakers keep only their threads' names. */
void report_graft_wakers(ReportTree *report, const ReportSource *source, size_t budget);

ReportTree *report_tree_new(const ReportSource *source, const ReportLimits *limits);
void report_tree_free(ReportTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportTree, report_tree_free)

typedef struct {
	Interner threads;  /* of Thread; a row's thread is the id less 1 */
	uint32_t *indexes; /* by ThreadId */
	bool is_merged;
} ReportThreads;

/* The `pid` of the thread that stands for all processes beyond the limit. */
#define REPORT_OTHER_PROCESSES UINT32_MAX
/* The `tid` of the one that stands for the rest of a process. */
#define REPORT_OTHER_THREADS UINT32_MAX

ReportThreads report_threads_choose(const ReportSource *source, const ReportLimits *limits);
void report_threads_clear(ReportThreads *threads);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportThreads, report_threads_clear)

typedef struct {
	const char *name;
	bool was_cut; /* some of its values were read as [other] */
} ReportLabelKey;

typedef struct {
	const char *text; /* of the tree's Names */
	uint64_t key;     /* an index of the keys */
} ReportLabelValue;

typedef struct {
	GArray *keys;      /* of ReportLabelKey */
	Interner values;   /* of ReportLabelValue */
	Interner sets;     /* of two ids: the set of the labels before, and a value */
	uint32_t *set_ids; /* by LabelSetId */
	bool lacks_keys;
	const char *withheld; /* one key that is left out as private; or NULL */
} ReportLabels;

ReportLabels report_labels_choose(const ReportSource *source, const ReportLimits *limits);
void report_labels_clear(ReportLabels *labels);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportLabels, report_labels_clear)

typedef struct {
	uint32_t count; /* of even ones; 0 if there is no timeline */
	int64_t width_ns;
	bool is_coarse;
	/*
	 * Unix times. Slice n lies between edges n - 1 and n. The even slices' edges come first,
	 * and then in order those of all close-ups.
	 */
	GArray *edges;
	GArray *close_ups; /* of Episode, joined */
} ReportSlices;

/* The width of even slices, if there may be about `most`. */
int64_t report_slice_ns(const Profile *profile, uint32_t most);
ReportSlices report_slices_choose(const Profile *profile, const ReportLimits *limits);
void report_slices_clear(ReportSlices *slices);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportSlices, report_slices_clear)

/* The slice that has the time, or else the nearest. */
uint32_t report_slice_at(const ReportSlices *slices, bool in_close_up, int64_t time_ns);

static inline int64_t report_edge(const ReportSlices *slices, uint32_t index)
{
	return g_array_index(slices->edges, int64_t, index);
}

/* A time as the page has it: from the start. */
static inline double report_seconds(const Profile *profile, int64_t time_ns)
{
	return (double)((__int128)time_ns - profile->start_ns) / NS_PER_SECOND;
}

typedef struct {
	Interner keys;
	Interner owners; /* of a thread's index and a set of labels, which mostly go together */
	GArray *values;  /* of int64_t: each row's columns, by the id of its key */
} ReportRows;

/* NULL if there would be more than the page can work through quickly. */
ReportRows *report_rows_new(const ReportSource *source, const ReportTree *tree,
                            const ReportThreads *threads, const ReportLabels *labels,
                            const ReportSlices *slices);
void report_rows_free(ReportRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportRows, report_rows_free)

/* The head as it is being written, and the columns that follow it. */
typedef struct {
	JsonWriter *json;
	GByteArray *numbers;
} ReportWriter;

void report_add_number(ReportWriter *writer, uint64_t number);

/* Two columns, of keys that are each two uint32_t. */
void report_add_pairs(ReportWriter *writer, const Interner *pairs, uint32_t first_id);

/* As json_put_text(), for every text of the head: one that is too long is cut. */
void report_put_text(ReportWriter *writer, const char *key, const char *text);
G_GNUC_PRINTF(3, 4)
void report_put_format(ReportWriter *writer, const char *key, const char *format, ...);

/* Each writes its keys of the head. The first four also write columns, in this order. */
void report_write_tree(ReportWriter *writer, const ReportSource *source, const ReportTree *tree);
void report_write_labels(ReportWriter *writer, const ReportSource *source,
                         const ReportLabels *labels);
void report_write_rows(ReportWriter *writer, const ReportSource *source, const ReportRows *rows);
void report_write_slices(ReportWriter *writer, const Profile *profile, const ReportSlices *slices);
void report_write_stalls(ReportWriter *writer, const ReportSource *source,
                         const ReportThreads *threads, const ReportLabels *labels, uint32_t most);
void report_write_threads(ReportWriter *writer, const Profile *profile,
                          const ReportThreads *threads);
void report_write_resident(ReportWriter *writer, const Profile *profile, const ReportSlices *slices,
                           const ReportLimits *limits);
void report_write_excerpts(ReportWriter *writer, const ReportExcerpts *all);
void report_write_summary(ReportWriter *writer, const ReportSource *source);

/* All that header.js shows of one profile's quality: an object, after its key unless NULL. */
void report_write_quality(ReportWriter *writer, const char *key, const Assessment *assessment);

/* For a comparison: a metric's keys, and the columns of each metric for these CallSites. */
void report_write_comparison(ReportWriter *writer, const ReportSource *source, MetricId metric);
void report_write_verdicts(ReportWriter *writer, const ReportSource *source,
                           const GArray *functions);

/* The head, a zero byte and the columns, gzipped and in base64, in as much detail as fits. */
char *report_encode(const Profile *profile, const ExportOptions *options, GError **error);
