#include "agent/recorder.h"

#include <sys/epoll.h>

#include "agent/capture/kernel_features.h"
#include "agent/intake.h"
#include "agent/origin.h"
#include "agent/snapshot/snapshots.h"
#include "agent/target/cgroup_watch.h"
#include "agent/target/name_pattern.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"

struct Recorder {
	const AgentOptions *options;
	Target *target;
	Sink *sink;
	GError *sink_error;
	Origin origin;
	Tally tally;
	Budget budget;
	int64_t start_ns;
	int64_t block_start_ns;
	uint64_t samples_before_block;

	Sampler *sampler;
	CgroupWatch cgroup;
	TargetCode code;
	Intake intake;
	int process_events_poll;
	int names_poll;
	SourceSet *sources;
	SourceHost host;
	Snapshots *snapshots;
};

static const PidSet *target_pids(const Recorder *recorder)
{
	return &sampler_tables(recorder->sampler)->targets;
}

static void take_record(void *recorder, const RawSample *raw)
{
	intake_take(&((Recorder *)recorder)->intake, raw);
}

static void observe_event(void *context, const ProcessEvent *event)
{
	Recorder *recorder = context;

	target_observe(recorder->target, target_pids(recorder), event);
	census_observe(recorder->host.census, event);
	source_set_observe(recorder->sources, event);
}

static void read_events(void *recorder, GArray *events)
{
	source_set_read_process_events(((Recorder *)recorder)->sources, events);
}

static void choose_programs(void *recorder, struct sampler_bpf *bpf)
{
	source_set_choose_programs(((Recorder *)recorder)->sources, bpf);
}

static void emit_block(void *context, GBytes *block)
{
	Recorder *recorder = context;

	if (!recorder->sink_error &&
	    recorder->sink->write(recorder->sink, block, &recorder->sink_error))
		recorder->tally.summary.bytes += g_bytes_get_size(block);
	snapshots_take_block(recorder->snapshots, block);
}

static bool load_sampler(void *context, GError **error)
{
	Recorder *recorder = context;
	const AgentOptions *options = recorder->options;
	TargetKind kind = options->target.kind;
	SamplerConfig config = {
		.scope = kind == TARGET_ALL      ? SCOPE_ALL
		         : kind == TARGET_CGROUP ? SCOPE_CGROUP
		                                 : SCOPE_PIDS,
		.follows_children = !options->target.no_children,
		.frequency = options->frequency,
		.choose_programs = choose_programs,
		.take = take_record,
		.context = recorder,
	};

	if (kind == TARGET_NAME)
		config.name = name_pattern_from(options->target.name);
	sampler_free(recorder->sampler);
	recorder->sampler = sampler_new(&config, error);
	return recorder->sampler;
}

static bool load_programs(Recorder *recorder, const TargetOptions *target, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (!source_set_load(recorder->sources, load_sampler, recorder, &cause))
		return kernel_features_check(error) &&
		       fail(error, ERROR_FAILED,
		            "the kernel refused the BPF programs: %s; set STACKTAP_BPF_LOG=1 to "
		            "see more",
		            cause->message);
	return target->kind != TARGET_CGROUP ||
	       cgroup_watch_init(&recorder->cgroup, target->cgroup, recorder->sampler, error);
}

static void build_pipeline(Recorder *recorder, const AgentOptions *options)
{
	target_code_init(&recorder->code, &(TargetCodeConfig){
						  .options = options,
						  .sampler = recorder->sampler,
						  .read_events = read_events,
						  .observe = observe_event,
						  .context = recorder,
						  .tally = &recorder->tally,
						  .budget = &recorder->budget,
						  .names_poll = recorder->names_poll,
					  });
	recorder->snapshots =
		snapshots_new(&options->snapshots, recorder->sink, recorder->code.processes);
	TraceWriterConfig writer = {
		.origin = &recorder->origin.trace,
		.max_segment_size = recorder->sink->max_segment_size,
		.describe_frame = frame_names_describe_frame,
		.describe_module = frame_names_describe_module,
		.describe_context = recorder->code.names,
		.emit = emit_block,
		.emit_context = recorder,
	};
	recorder->tally.writer = trace_writer_new(&writer, monotonic_ns());
	recorder->intake = (Intake){ recorder->target,
		                     recorder->sampler,
		                     &recorder->code,
		                     recorder->sources,
		                     &recorder->budget,
		                     false,
		                     { 0 } };
	recorder->host = (SourceHost){
		.options = &options->given,
		.target = &options->target,
		.period_ns = recorder->origin.trace.period_ns,
		.sampler = recorder->sampler,
		.processes = recorder->code.processes,
		.modules = recorder->code.modules,
		.runtimes = recorder->code.runtimes,
		.names = recorder->code.names,
		.tally = &recorder->tally,
		.budget = &recorder->budget,
		.mapping_tables = recorder->code.mapping_tables,
		.alarm = snapshots_alarm(recorder->snapshots),
		.process_events_poll = recorder->process_events_poll,
	};
}

static bool attach(Recorder *recorder, const TargetOptions *target, GError **error)
{
	g_autoptr(GArray) pids = target_list(recorder->target, target_pids(recorder));

	recorder->host.census = census_new(target, target_pids(recorder), pids);
	for (guint i = 0; i < pids->len; i++) {
		Process *process = process_table_track(recorder->code.processes,
		                                       g_array_index(pids, pid_t, i), 0);

		if (process)
			process->is_launcher = target->kind == TARGET_COMMAND;
	}
	source_set_prepare(recorder->sources);
	/* Only now, so that the first samples do not wait for files and for runtimes' programs. */
	recorder->start_ns = recorder->block_start_ns = monotonic_ns();
	recorder->intake.sleeps.start_ns = recorder->start_ns;
	trace_writer_delay_start(recorder->tally.writer, recorder->start_ns);
	return source_set_attach(recorder->sources, pids, error);
}

Recorder *recorder_new(const AgentOptions *options, SourceSet *sources, Target *target, Sink *sink,
                       GError **error)
{
	g_autoptr(Recorder) recorder = g_new0(Recorder, 1);

	recorder->options = options;
	recorder->sources = sources;
	recorder->target = target;
	recorder->sink = sink;
	recorder->process_events_poll = epoll_create1(EPOLL_CLOEXEC);
	recorder->names_poll = epoll_create1(EPOLL_CLOEXEC);
	if (!load_programs(recorder, &options->target, error))
		return NULL;
	origin_init(&recorder->origin, options, source_set_metrics(sources));
	build_pipeline(recorder, options);
	if (!source_set_start(sources, &recorder->host, error) ||
	    !attach(recorder, &options->target, error))
		return NULL;
	budget_init(&recorder->budget, options->budget_percent, monotonic_ns(),
	            clock_ns(CLOCK_THREAD_CPUTIME_ID));
	return g_steal_pointer(&recorder);
}

void recorder_free(Recorder *recorder)
{
	if (!recorder)
		return;
	source_set_release(recorder->sources);
	snapshots_free(recorder->snapshots);
	fd_clear(&recorder->process_events_poll);
	fd_clear(&recorder->names_poll);
	trace_writer_free(recorder->tally.writer);
	target_code_clear(&recorder->code);
	sleep_counts_clear(&recorder->intake.sleeps);
	census_free(recorder->host.census);
	cgroup_watch_clear(&recorder->cgroup);
	sampler_free(recorder->sampler);
	origin_clear(&recorder->origin);
	g_clear_error(&recorder->sink_error);
	g_free(recorder);
}

int recorder_samples_fd(const Recorder *recorder)
{
	return sampler_fd(recorder->sampler);
}

int recorder_process_events_fd(const Recorder *recorder)
{
	return recorder->process_events_poll;
}

int recorder_names_fd(const Recorder *recorder)
{
	return recorder->names_poll;
}

int64_t recorder_due_ns(const Recorder *recorder)
{
	int64_t due_ns = source_set_due_ns(recorder->sources);
	int64_t look_ns = snapshots_due_ns(recorder->snapshots);

	return MIN(MIN(due_ns, look_ns), budget_due_ns(&recorder->budget));
}

bool recorder_has_finished(const Recorder *recorder)
{
	return source_set_has_finished(recorder->sources);
}

bool recorder_is_frugal(const Recorder *recorder)
{
	return budget_is_spent(&recorder->budget);
}

bool recorder_catch_up(Recorder *recorder)
{
	recorder->intake.has_new_code = false;
	intake_settle_budget(&recorder->intake);
	cgroup_watch_refresh(&recorder->cgroup, recorder->sampler);
	if (!recorder_is_frugal(recorder))
		target_catch_up(recorder->target, target_pids(recorder));
	source_set_wake(recorder->sources, false);
	intake_drain(&recorder->intake);
	if (recorder->intake.has_new_code)
		source_set_follow_new_code(recorder->sources);
	snapshots_look(recorder->snapshots, monotonic_ns());
	return recorder->intake.has_new_code;
}

void recorder_request_snapshot(Recorder *recorder)
{
	snapshots_request(recorder->snapshots);
}

/* Adds all that has been gathering for the end of the block. */
static void complete_block(Recorder *recorder, int64_t now_ns, bool is_last)
{
	source_set_wake(recorder->sources, true);
	intake_drain(&recorder->intake);
	source_set_end_block(recorder->sources, now_ns, is_last);
}

static bool check_sink(const Recorder *recorder, GError **error)
{
	if (recorder->sink_error)
		g_propagate_error(error, g_error_copy(recorder->sink_error));
	return !recorder->sink_error;
}

static void write_block(Recorder *recorder, int64_t now_ns)
{
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (sink_wants_new_segment(recorder->sink))
		trace_writer_end_segment(recorder->tally.writer, now_ns);
	else
		trace_writer_flush(recorder->tally.writer, now_ns);
	budget_excuse(&recorder->budget, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

static void measure_targets(Recorder *recorder, int64_t now_ns)
{
	uint64_t samples = recorder->tally.summary.samples - recorder->samples_before_block;

	budget_follow_targets(&recorder->budget,
	                      (double)(samples * recorder->origin.trace.period_ns) /
	                              (double)(now_ns - recorder->block_start_ns));
	recorder->samples_before_block += samples;
	recorder->block_start_ns = now_ns;
}

bool recorder_flush(Recorder *recorder, GError **error)
{
	int64_t now_ns = monotonic_ns();

	complete_block(recorder, now_ns, false);
	write_block(recorder, now_ns);
	snapshots_follow_flush(recorder->snapshots, now_ns);
	measure_targets(recorder, now_ns);
	process_table_sweep(recorder->code.processes);
	if (recorder->budget.state != BUDGET_OVERDRAWN)
		runtime_set_sweep(recorder->code.runtimes, recorder->code.processes, now_ns);
	module_table_sweep(recorder->code.modules, now_ns);
	return check_sink(recorder, error);
}

bool recorder_finish(Recorder *recorder, Summary *summary, GError **error)
{
	source_set_stop(recorder->sources);
	int64_t end_ns = monotonic_ns();

	complete_block(recorder, end_ns, true);
	g_autofree char *survivors = target_explain_end(recorder->target, target_pids(recorder));
	if (survivors)
		tally_advise(&recorder->tally, survivors);
	if (recorder->options->target.kind == TARGET_COMMAND && target_has_ended(recorder->target))
		trace_writer_add_command_end(recorder->tally.writer);
	trace_writer_finish(recorder->tally.writer, end_ns);
	*summary = recorder->tally.summary;
	summary->processes = census_count(recorder->host.census);
	summary->duration_ns = end_ns - recorder->start_ns;
	if (!check_sink(recorder, error) || !recorder->sink->finish(recorder->sink, error))
		return false;
	summary->dropped = recorder->sink->dropped;
	g_clear_pointer(&recorder->snapshots, snapshots_free);
	return true;
}
