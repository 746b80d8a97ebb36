/*
 * A source of samples: something that the kernel reports, with a stack, and that becomes metrics.
 *
 * A new one is a folder here and a row in sources.c. Its BPF programs are a folder in bpf/source/,
 * which sampler.bpf.c includes, and send kinds of records that are its own (enum raw_kind). Its
 * options are rows in common/options/agent_options.c. It must provide `metrics`, `start`, `free`
 * and `records`; every other function may be NULL. The converter needs no change.
 *
 * For runtimes' frames, a program calls take_runtime_step(). A perf event's can instead pass
 * through the stages of bpf/walk/stages.h, as the clock's does, which sets the last of them.
 */
#pragma once

#include "agent/account/budget.h"
#include "agent/account/tally.h"
#include "agent/capture/sampler.h"
#include "agent/snapshot/alarm.h"
#include "agent/stack/stack_builder.h"
#include "agent/target/census.h"
#include "common/options/agent_options.h"

/* What the recorder lends to its sources. It outlives them. */
typedef struct {
	const GivenOptions *options;
	const TargetOptions *target;
	int64_t period_ns; /* the mean time between a CPU's samples */
	Sampler *sampler;
	ProcessTable *processes;
	ModuleTable *modules;
	RuntimeSet *runtimes;
	const FrameNames *names;
	Tally *tally; /* the trace's writer, and the way to advise the user */
	Budget *budget;
	Census *census;
	MappingTables *mapping_tables;
	const Alarm *alarm;      /* asks for a snapshot */
	int process_events_poll; /* an epoll, for descriptors that read_process_events() empties */
} SourceHost;

/* How a source takes one kind of record. Several sources may take the same kind. */
typedef struct {
	enum raw_kind kind;
	StackUse use; /* the first source in the table that takes the kind decides this */

	/*
	 * `sample` has the thread, the time and the stack. The source sets the kind and the weight.
	 */
	void (*take)(void *state, const RawSample *raw, SampleToWrite *sample);
	/* Instead, if the process's mappings at that time are not known. May be NULL. */
	void (*take_unplaced)(void *state, const RawSample *raw);
} RecordTaker;

typedef struct {
	AgentOptionId option; /* that turns it on; NO_OPTION if it is always on */
	bool (*is_wanted)(const GivenOptions *options); /* if that takes a certain value of it */
	bool (*check_options)(const GivenOptions *options, GError **error);
	/* For what it needs besides its programs. If either is refused, the others go on without
	 * it. */
	bool (*check_kernel)(GError **error);

	/* Declared in every segment. Each SampleKind that it writes must feed one. */
	const TraceMetric *metrics;
	size_t metric_count;
	/* Appends the TraceMetrics that depend on its options. Their strings must last. */
	void (*add_metrics)(const GivenOptions *options, GArray *metrics);

	/* Asks for its programs and sizes its maps, or spares them. Also called when it is off. */
	void (*choose_programs)(struct sampler_bpf *bpf, bool is_on);
	/* After that, if it is on: asks for the programs that depend on its options. */
	void (*add_programs)(const GivenOptions *options, struct sampler_bpf *bpf);
	bool takes_spare_walks; /* those of bpf/walk/spare_walks.h, which all sources share */

	/* Gives its state, or NULL and an error. It takes no samples yet. */
	void *(*start)(const SourceHost *host, GError **error);
	void (*free)(void *state);

	/* When the first targets have been read, and before the recording's time begins. */
	void (*prepare)(void *state);
	/* Begins to sample. These processes are the target now, and have been read. */
	bool (*attach)(void *state, GArray *pids, GError **error);
	/* After a target has mapped code. */
	void (*follow_new_code)(void *state);

	/* When it must be woken at the latest. */
	int64_t (*due_ns)(const void *state);
	/* Whenever the agent wakes, just before it takes the kernel's records. */
	void (*wake)(void *state, bool ends_block);

	/* Whether it has all that the user wanted, and so ends the recording. */
	bool (*has_finished)(const void *state);

	const RecordTaker *records;
	size_t record_count;

	/*
	 * For a source whose perf events also report what processes do. It appends ProcessEvents.
	 */
	void (*read_process_events)(void *state, GArray *events);
	/* For each such event of any process, before it is applied. */
	void (*observe)(void *state, const ProcessEvent *event);

	/* At the end, while all sources still sample. It may take a moment. */
	void (*wind_down)(void *state);
	/* Stops sampling, before the last block. */
	void (*stop)(void *state);
	/* Writes all that has gathered up to now, so that nothing is lost with a later block. */
	void (*end_block)(void *state, int64_t now_ns, bool is_last);
} Source;

/* The table, which ends in NULL. */
extern const Source *const SOURCES[];
