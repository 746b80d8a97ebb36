/*
 * The one model between importers and exporters. Strings, modules, functions, frames, threads and
 * label sets are interned, stacks form a prefix tree, and samples add up as they come, so memory
 * follows the number of distinct stacks. Ids count from 1; 0 is "none", and reads as all zeros.
 * Getters give values, which stay good when more is added.
 */
#pragma once

#include <glib.h>

#include "common/base/interner.h"
#include "common/elf/load_segment.h"
#include "common/trace/block_set.h"
#include "common/trace/format.h"
#include "common/trace/special_frames.h"
#include "converter/profile/fleet_state.h"
#include "converter/profile/host_times.h"
#include "converter/profile/metric_traits.h"
#include "converter/profile/quality.h"
#include "converter/profile/recordings.h"
#include "converter/profile/resident.h"
#include "converter/profile/time_set.h"
#include "converter/profile/timeline.h"

#define NO_METRIC UINT32_MAX
#define TRUNCATED_FRAME_NAME "[truncated]"

/* Whether it stands for frames that a stack lacks: at the root, or in the middle. */
static inline bool frame_name_marks_cut(const char *name)
{
	return g_str_equal(name, TRUNCATED_FRAME_NAME) || g_str_equal(name, GAP_FRAME_NAME);
}
#define WHOLE_RUN_COMMENT "covers: a whole run" /* how a pprof file keeps EXTENT_WHOLE_RUN */

/* The best source of names that a module has. */
typedef enum {
	NAMES_NONE,
	NAMES_FROM_INPUT,      /* only those that the input carried */
	NAMES_FROM_SYMBOLS,    /* a symbol table on this machine */
	NAMES_FROM_DEBUG_INFO, /* with inlines and lines */
} NameSource;

typedef struct {
	StringId path;
	StringId build_id; /* lower-case hex */
	ModuleKind kind;
	bool build_id_is_hash;
	bool is_executable;    /* a process's main program */
	bool has_file_offsets; /* its FRAME_RELATIVE addresses count from the file's start */
	ModuleProblem problem; /* which the agent had with it */
	GArray *load_segments; /* of LoadSegment */
	StringId kernel;       /* the release, for a kernel's module in a trace */

	NameSource names;
	StringId debug_path; /* the file that gave the names */
	StringId
		names_problem; /* why there is nothing better, such as "another build is at PATH" */
	int64_t built_ns;      /* when the file that gave the names last changed; 0 if unknown */
	GHashTable
		*source_checksums; /* StringIds, if they were wanted: the MD5 by a frame's file */
} Module;

/* In hex; 0 if it is not known. */
static inline StringId module_source_checksum(const Module *module, StringId file)
{
	return GPOINTER_TO_UINT(
		g_hash_table_lookup(module->source_checksums, GUINT_TO_POINTER(file)));
}

typedef struct {
	StringId name;        /* to show */
	StringId system_name; /* mangled; 0 if there is none */
	StringId file;
	uint32_t start_line;
	ModuleId module;
	/*
	 * Tells apart functions that agree in all else, such as static ones known by symbol only.
	 */
	uint32_t discriminator;
} Function;

typedef enum {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_INTERPRETED,
	FRAME_SYNTHETIC, /* no code: [truncated], a process's name, a label */
} FrameKind;

typedef enum {
	FRAME_INLINED = 1 << 0,       /* into the frame before it, which has the same address */
	FRAME_UNSYMBOLIZED = 1 << 1,  /* symbolize() has yet to look at it */
	FRAME_NAMELESS = 1 << 2,      /* its name is only a place, such as libfoo.so+0x1a2b */
	FRAME_JS = 1 << 3,            /* Firefox's isJS */
	FRAME_SHOWN_WITH_JS = 1 << 4, /* Firefox's relevantForJS */
	FRAME_RELATIVE =
		1 << 5, /* until symbolized, its address counts from the first load segment */
	FRAME_AT_ENTRY = 1 << 6, /* it stands for a call, not for the code there */
	FRAME_SPAN = 1 << 7,     /* a span of a trace, which need not be code */
} FrameFlags;

/* A Firefox profile's own way to colour frames and markers. */
typedef struct {
	StringId name;
	StringId color; /* one of the Firefox Profiler's, such as "blue" */
	StringId subcategory;
} Category;

typedef struct {
	/* In the module's own (ELF) address space. For callers it points into the call. */
	uint64_t address;
	FunctionId function;
	StringId file; /* of the line, which need not be the function's own file */
	uint32_t line;
	uint8_t kind;        /* a FrameKind */
	uint8_t flags;       /* FrameFlags */
	CategoryId category; /* 0 to go by the kind */
} Frame;

/* A parent's id is always lower than its child's. */
typedef struct {
	StackId parent;
	FrameId frame;
} StackNode;

typedef struct {
	uint32_t pid;
	uint32_t tid;
	StringId process_name;
	StringId name;
	StringId host; /* as in the label `host` of its samples */
} Thread;

/* A set is a list: one label, and the set of the labels before it. */
typedef struct {
	LabelSetId rest;
	Label label;
} LabelSet;

/* What tells samples apart. Each has one value for each metric. */
typedef struct {
	StackId stack;
	ThreadId thread;
	LabelSetId labels;
	/* Who ended a wait: [woken by THREAD], and below it that thread's stack. Or 0. */
	StackId waker;
} Sample;

/* Why a trace has a metric. The user has asked for all but the first, and most for the last. */
typedef enum { TOPIC_ANY, TOPIC_EVENT, TOPIC_ALLOCATED, TOPIC_HELD } MetricTopic;

typedef struct {
	StringId name; /* for people; code goes by the role */
	StringId unit; /* as in pprof: "count", "nanoseconds", "bytes", or any other */
	MetricRole role;
	UnitKind unit_kind;
	MetricTopic topic;
	bool is_declared; /* by a trace, and no standard one. No other metric has its name */
	GArray *values;   /* of int64_t by SampleId; may be short, so read with profile_value() */
	/* All positive and all negative values that were observed. No sum of values is outside. */
	int64_t gains, losses;
	bool has_overflowed;
	bool had_values; /* in a slice's originals, before stacks and states were selected */
	double left_out; /* in the selected time, by the choice of threads, labels or stacks */
} Metric;

/* How a sample of the clock or of a wait follows its thread's last. All zeros if unknown. */
typedef struct {
	Sleeps sleeps;
	bool is_uninterruptible;
	int64_t unseen_ns; /* the start of the duration, before the thread was first seen there */
	int64_t woken_ns;  /* Unix time */
} Continuity;

/* A slice has shadows of some samples that it left out. They add to nothing but `left_out`. */
typedef enum {
	SHADOW_NONE,
	SHADOW_OF_REFUSED, /* for its thread's name or its labels */
	SHADOW_OF_DROPPED, /* for its stack or its state */
} Shadow;

/* What an importer hands over. */
typedef struct {
	Sample sample;
	int64_t time_ns; /* Unix time; 0 if the input has none */
	const MetricValue *values;
	size_t value_count;
	int64_t duration_ns; /* of a wait or a span, which ends at time_ns; else 0 */
	Continuity continuity;
	bool is_off_timeline; /* its time serves only to select it */
	Shadow shadow;
} Observation;

/* Sees each observation in the selected time. Its sample is 0 if the selection refused it. */
typedef struct {
	void (*see)(const Observation *observation, SampleId sample, void *context);
	void *context;
} Onlooker;

/* Of the pairs of a thread's samples of the clock that have no sleep between them. */
typedef struct {
	int64_t last_ns;
	int64_t awake_ns;
	int64_t ran_ns;
} Turns;

/* What the inputs say about the part of their target's life that they cover. */
typedef enum {
	EXTENT_UNKNOWN,
	EXTENT_WHOLE_RUN, /* of a command, from its start to its end */
	EXTENT_WINDOW,    /* start_ns to end_ns, out of a longer life */
} Extent;

/* pprof's drop_frames and keep_frames, which wait for names; see transform/drop_frames.h. */
typedef struct {
	FrameId root; /* until then, the stacks that it is for hang below this frame */
	StringId drop;
	StringId keep;
	StringId input; /* its name, for messages */
} DropRule;

typedef struct Profile Profile;

/* The keys that may yet be added to a set of labels. */
typedef enum {
	OPEN_UNITS = 1 << 0, /* unit and container */
	OPEN_OTHERS = 1 << 1,
} OpenKeys;

/* Decides, while the input is read, which observations are kept. */
typedef struct {
	int64_t from_ns; /* Unix time, inclusive */
	int64_t to_ns;   /* exclusive */
	bool (*accepts)(const Profile *profile, Sample sample, void *context); /* may be NULL */
	/* Whether it could, with these labels and any for the open keys. NULL if it asks for none.
	 */
	bool (*may_accept)(const Profile *profile, LabelSetId labels, OpenKeys open, void *context);
	/* Hears of labels that it could not accept, which are in the selected time. With the above.
	 */
	void (*note_refusal)(LabelSetId labels, void *context);
	/*
	 * May replace the values of a runtime's labels, which are as in a TraceThread. An empty one
	 * leaves its label out. May be NULL.
	 */
	void (*limit_labels)(const Profile *profile, Thread thread, const char **labels,
	                     void *context);
	void *context;
	bool is_outline; /* only the profile's start and end are wanted */
	bool wants_wakers;
	/* All that is in use, however old, and even if blocks that were read before list it. */
	bool wants_all_held;
} Selection;

/* Narrows the gap to the selected time. False if it lies outside. */
bool selection_narrow_gap(const Selection *selection, Gap *gap);

struct Profile {
	StringId name;    /* a title */
	int64_t start_ns; /* Unix time; both 0 if unknown */
	int64_t end_ns;
	TimeSet covered; /* what lies between those, less the gaps */
	Extent extent;
	unsigned whole_runs;                      /* how many are added up */
	uint64_t demands[SAMPLE_DEMAND_MASK + 1]; /* how many samples have each Demand */
	int64_t period_ns;                        /* 0 if not sampled by time */
	int64_t period_bytes;    /* the mean between the samples of a heap profile; else 0 */
	bool has_uneven_ticks;   /* the period is then only the mean time between samples */
	MetricId default_metric; /* NO_METRIC until an importer says */
	Selection selection;     /* all, at first */
	Quality quality;
	Fleet fleet;
	Recordings recordings;
	Resident resident;
	BlockSet trace_blocks; /* those read so far, so that inputs may overlap */
	GTree *heaps;          /* the traces' inventories, until all inputs are read; or NULL */
	HostTimes *host_times; /* likewise */
	GHashTable *claims; /* which parts of recordings the slices among the inputs had; or NULL */
	int64_t slice_from_ns;    /* the earliest time that such a slice was cut at; or 0 */
	StringId slice_metric;    /* that it shows by default, as its originals did; or 0 */
	StringId slice_options;   /* that it was selected with */
	struct SliceDraft *draft; /* takes what is read, if a slice is to be written; or NULL */
	GArray *lineage; /* for that: of SampleId, what each imported sample has become; or NULL */
	Timeline *timeline; /* NULL unless something needs it */
	Onlooker onlooker;
	GArray *turns;          /* of Turns by ThreadId; may be short */
	GHashTable *last_names; /* by TID, the ThreadId of its latest sample of the clock */

	/* Add to these through the functions below. Ids run from 1 to `.count`. */
	Interner functions;
	Interner frames;
	Interner stacks;
	Interner threads;
	Interner label_sets;
	Interner samples;
	Interner categories;
	GPtrArray *modules; /* by ModuleId */
	GArray *metrics;    /* of Metric */
	GArray *drop_rules; /* of DropRule */

	MetricId role_metrics[METRIC_ROLE_COUNT]; /* the first of each role, plus 1 */
	Interner module_keys;
	GStringChunk *string_storage;
	GPtrArray *strings;
	GHashTable *string_ids;
};

Profile *profile_new(void);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Stores the text as valid UTF-8; it may still hold control characters. NULL and "" are 0. */
StringId profile_add_string(Profile *profile, const char *text);

/* Modules are the same if kind, path and build ID are. Fill in the rest with profile_module(). */
ModuleId profile_add_module(Profile *profile, ModuleKind kind, const char *path,
                            const char *build_id);
FunctionId profile_add_function(Profile *profile, Function function);
FrameId profile_add_frame(Profile *profile, Frame frame);
FrameId profile_add_synthetic_frame(Profile *profile, const char *name);
StackId profile_add_stack(Profile *profile, StackId parent, FrameId frame);
ThreadId profile_add_thread(Profile *profile, Thread thread);

/* `subcategory` may be NULL. Gives 0 once there are 65,535. */
CategoryId profile_add_category(Profile *profile, const char *name, const char *color,
                                const char *subcategory);

/* The set with one more label. A key should be added once. */
LabelSetId profile_add_label(Profile *profile, LabelSetId set, const char *key, const char *value);

/* The value of that label, or 0. */
StringId profile_label_value(const Profile *profile, LabelSetId set, const char *key);

/*
 * Metrics are the same if name and unit are. Once there is a `wall`, it holds the `cpu` and `wait`
 * of every observation that has no `wall` of its own, be it earlier or later.
 */
MetricId profile_add_metric(Profile *profile, const char *name, const char *unit);
MetricId profile_add_standard_metric(Profile *profile, MetricRole role);

/*
 * For a trace's metric that is no standard one. If the name is standard, or taken in another unit,
 * it becomes NAME_UNIT. Past 64 of them it gives NO_METRIC. A note tells of both.
 */
MetricId profile_declare_metric(Profile *profile, const char *name, const char *unit,
                                MetricRole role);

/* For a name that a user or a file gave. */
MetricId profile_find_metric(const Profile *profile, const char *name);

/* The first such, or NO_METRIC. */
MetricId profile_topic_metric(const Profile *profile, MetricTopic topic, UnitKind unit);

/* A new string: the name, and for a declared metric, which no manual explains, its unit too. */
char *profile_metric_title(const Profile *profile, MetricId id);

/* Later metrics move down by one. */
void profile_remove_metric(Profile *profile, MetricId metric);

/* For metric_list.c: adds all that `cpu` and `wait` hold to a new `wall`. */
void profile_fill_wall(Profile *profile);

/* Of the recording that is being read; 0 if it has none. The profile keeps the first. */
void profile_set_period(Profile *profile, int64_t period_ns);

/* Call it before the first observation. */
void profile_keep_timeline(Profile *profile);

/* Adds the values to the sample's, unless the selection refuses it. */
bool profile_observe(Profile *profile, const Observation *observation);

bool observation_adds_to(const Profile *profile, const Observation *observation, MetricRole role);

/* Whether it is one of Quality.other_samples. */
bool observation_is_other_sample(const Profile *profile, const Observation *observation);

/* For an importer that meets a value which int64_t cannot hold. */
void profile_mark_overflow(Profile *profile, MetricId metric);

/* Fails if a sum of what was observed may be wrong. `input` names what was added last. */
bool profile_check_sums(const Profile *profile, const char *input, GError **error);

/* Adds to one value, whatever the selection. */
void profile_add_value(Profile *profile, SampleId sample, MetricValue value);

/* Said once for each recording. Several are whole runs only if each is one. */
void profile_add_extent(Profile *profile, Extent extent);

/* Widens the profile's time span by the selected part of this one. False if there is none. */
bool profile_cover(Profile *profile, int64_t from_ns, int64_t to_ns);

/* Where the selected time begins, be it by this command's choice or by that of a slice. */
int64_t profile_selected_from_ns(const Profile *profile);

/* How long was recorded: inputs may lie years apart, or on different clocks. 0 if unknown. */
int64_t profile_covered_ns(const Profile *profile);

int64_t profile_total(const Profile *profile, MetricId metric);

/* The file name of the module's path. */
const char *profile_module_name(const Profile *profile, ModuleId module);

/*
 * Replaces the contents of `frames`, an array of FrameId, by the stack from its root to its leaf.
 */
void profile_list_frames(const Profile *profile, StackId stack, GArray *frames);

static inline bool selection_accepts(const Profile *profile, Sample sample)
{
	const Selection *selection = &profile->selection;

	return !selection->accepts || selection->accepts(profile, sample, selection->context);
}

static inline const char *profile_string(const Profile *profile, StringId id)
{
	return g_ptr_array_index(profile->strings, id);
}

static inline Module *profile_module(const Profile *profile, ModuleId id)
{
	return g_ptr_array_index(profile->modules, id);
}

static inline Function profile_function(const Profile *profile, FunctionId id)
{
	return *(const Function *)interner_key(&profile->functions, id);
}

static inline Frame profile_frame(const Profile *profile, FrameId id)
{
	return *(const Frame *)interner_key(&profile->frames, id);
}

static inline StackNode profile_stack(const Profile *profile, StackId id)
{
	return *(const StackNode *)interner_key(&profile->stacks, id);
}

static inline Thread profile_thread(const Profile *profile, ThreadId id)
{
	return *(const Thread *)interner_key(&profile->threads, id);
}

/* Its process's, if it has none. */
static inline const char *profile_thread_name(const Profile *profile, Thread thread)
{
	return profile_string(profile, thread.name ?: thread.process_name);
}

static inline Category profile_category(const Profile *profile, CategoryId id)
{
	return *(const Category *)interner_key(&profile->categories, id);
}

static inline LabelSet profile_label_set(const Profile *profile, LabelSetId id)
{
	return *(const LabelSet *)interner_key(&profile->label_sets, id);
}

static inline Sample profile_sample(const Profile *profile, SampleId id)
{
	return *(const Sample *)interner_key(&profile->samples, id);
}

static inline const Metric *profile_metric(const Profile *profile, MetricId id)
{
	return &g_array_index(profile->metrics, Metric, id);
}

static inline bool metric_has_values(const Metric *metric)
{
	return metric->gains || metric->losses || metric->had_values;
}

static inline const char *profile_metric_name(const Profile *profile, MetricId id)
{
	return profile_string(profile, profile_metric(profile, id)->name);
}

/* Whether it is one of the four of a trace's heap profile. */
static inline bool profile_metric_is_heap(const Profile *profile, MetricId id)
{
	return profile_metric(profile, id)->topic >= TOPIC_ALLOCATED;
}

/* The first metric that has the role, or NO_METRIC. */
static inline MetricId profile_role_metric(const Profile *profile, MetricRole role)
{
	return profile->role_metrics[role] - 1;
}

static inline int64_t profile_value(const Profile *profile, SampleId sample, MetricId metric)
{
	const GArray *values = profile_metric(profile, metric)->values;

	return sample < values->len ? g_array_index(values, int64_t, sample) : 0;
}
