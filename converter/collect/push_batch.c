#include "converter/collect/push_batch.h"

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "converter/collect/push_labels.h"
#include "converter/collect/push_series.h"
#include "converter/import/importer.h"
#include "converter/import/shared/file_range.h"
#include "converter/profile/rewrite.h"
#include "converter/transform/allocator_frames.h"
#include "converter/transform/interpreter_frames.h"
#include "converter/transform/wait_states.h"

enum { FULL_JOBS = 128, FULL_STACKS = 500000, FULL_VALUES = 1000000 };

/* Its thread's `tid` is the number of its series, from 1, so different series never add up. */
typedef struct {
	Sample sample;
	MetricValue value;
} Value;

/* All jobs share the profile's frames and stacks. Their samples are set aside until the end. */
struct PushBatch {
	PushHistory *history;
	Profile *profile;
	GArray *series; /* of PushSeries */
	GArray *values; /* of Value */
	unsigned job_count;
	bool has_all_labels;
};

/* Finds the series of one job's samples. */
typedef struct {
	PushBatch *batch;
	const char *host;
	Interner *owners;      /* of Sample, without its stack */
	GArray *owner_threads; /* of ThreadId, by owner from 0 */
	GHashTable *threads;   /* by the identity of the labels */
} Sorter;

PushBatch *push_batch_new(PushHistory *history, PushQuota *quota)
{
	PushBatch *batch = g_new(PushBatch, 1);

	*batch = (PushBatch){ .history = history,
		              .profile = profile_new(),
		              .series = g_array_new(FALSE, FALSE, sizeof(PushSeries)),
		              .values = g_array_new(FALSE, FALSE, sizeof(Value)),
		              .has_all_labels = true };
	batch->profile->selection.limit_labels = push_quota_limit_labels;
	batch->profile->selection.wants_all_held = true;
	batch->profile->selection.context = quota;
	g_array_set_clear_func(batch->series, (GDestroyNotify)push_series_clear);
	return batch;
}

void push_batch_free(PushBatch *batch)
{
	if (!batch)
		return;
	g_array_unref(batch->series);
	g_array_unref(batch->values);
	profile_free(batch->profile);
	g_free(batch);
}

bool push_batch_has_all_labels(const PushBatch *batch)
{
	return batch->has_all_labels;
}

bool push_batch_is_full(const PushBatch *batch)
{
	return batch->job_count >= FULL_JOBS || batch->profile->stacks.count >= FULL_STACKS ||
	       batch->values->len >= FULL_VALUES;
}

/* What Pyroscope would take for one series is one here too. */
static ThreadId find_series(Sorter *sorter, Sample sample)
{
	PushBatch *batch = sorter->batch;
	g_autoptr(GHashTable) labels =
		push_labels_new(batch->profile, sample, sorter->host, &batch->has_all_labels);
	g_autofree char *identity = push_labels_identity(labels);
	ThreadId thread = GPOINTER_TO_UINT(g_hash_table_lookup(sorter->threads, identity));
	PushSeries series;

	if (thread)
		return thread;
	push_series_init(&series, batch->profile, g_steal_pointer(&labels));
	g_array_append_val(batch->series, series);
	thread = profile_add_thread(batch->profile,
	                            (Thread){ .pid = UINT32_MAX, .tid = batch->series->len });
	g_hash_table_insert(sorter->threads, g_steal_pointer(&identity), GUINT_TO_POINTER(thread));
	return thread;
}

static Sample assign_series(Sorter *sorter, Sample sample)
{
	Sample owner = { .thread = sample.thread, .labels = sample.labels };
	bool added;
	uint32_t number = interner_add(sorter->owners, &owner, &added);

	if (added) {
		ThreadId thread = find_series(sorter, sample);

		g_array_append_val(sorter->owner_threads, thread);
	}
	return (Sample){ .stack = sample.stack,
		         .thread = g_array_index(sorter->owner_threads, ThreadId, number - 1) };
}

static bool drop_sample(G_GNUC_UNUSED Profile *profile, G_GNUC_UNUSED Sample *sample,
                        G_GNUC_UNUSED void *context)
{
	return false;
}

static void set_samples_aside(PushBatch *batch, const char *host)
{
	Profile *profile = batch->profile;
	g_autoptr(GArray) owner_threads = g_array_new(FALSE, FALSE, sizeof(ThreadId));
	g_autoptr(GHashTable) threads =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_auto(Interner) owners;
	Sorter sorter = { batch, host, &owners, owner_threads, threads };

	interner_init(&owners, sizeof(Sample));
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Sample sample = assign_series(&sorter, profile_sample(profile, id));

		for (MetricId metric = 0; metric < profile->metrics->len; metric++) {
			Value value = { sample, { metric, profile_value(profile, id, metric) } };

			if (value.value.value)
				g_array_append_val(batch->values, value);
		}
	}
	profile_rewrite_samples(profile, drop_sample, NULL);
}

/* The blocks before `from` only lend their tables, and the latest inventories. */
static bool read_blocks(Profile *profile, const PushJob *job, PushMark from, GError **error)
{
	auto_fd int fd = fd_open_regular(job->path);
	FileRange range = { job->path, fd, job->segment_offset, job->end_offset };
	ByteSource source = file_range_source(&range);

	block_set_clear(&profile->trace_blocks);
	block_set_init(&profile->trace_blocks);
	if (fd < 0)
		return fail_errno(error, "cannot read %s", job->path);
	for (uint64_t pushed = job->segment_sequence; pushed < from.next_sequence; pushed++)
		block_set_add(&profile->trace_blocks, job->run_id, pushed);
	profile->start_ns = profile->end_ns = profile->period_ns = 0;
	bool was_read = stk_importer.read(&source, profile, error);

	stk_importer.finish(profile);
	if (from.next_sequence != job->segment_sequence)
		profile->start_ns = CLAMP(from.end_ns, profile->start_ns, profile->end_ns);
	return was_read;
}

bool push_batch_add(PushBatch *batch, const PushJob *job, GError **error)
{
	Profile *profile = batch->profile;
	PushMark *mark = push_history_mark(batch->history, job->host, job->run_id);
	PushMark from = { job->first_sequence, job->from_ns };

	if (mark->next_sequence > job->last_sequence)
		return true;
	if (mark->next_sequence > from.next_sequence)
		from = *mark;
	bool was_read = read_blocks(profile, job, from, error);

	for (uint64_t next = from.next_sequence;
	     block_set_has(&profile->trace_blocks, job->run_id, next); next++)
		*mark = (PushMark){ next + 1, profile->end_ns };
	batch->job_count++;
	set_samples_aside(batch, job->host);
	return was_read;
}

static void list_samples(PushBatch *batch)
{
	const Profile *profile = batch->profile;

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		uint32_t number = profile_thread(profile, profile_sample(profile, id).thread).tid;

		g_array_append_val(g_array_index(batch->series, PushSeries, number - 1).samples,
		                   id);
	}
}

static void warn_of_undeclared_samples(const Profile *profile)
{
	const GArray *gaps = profile->quality.gaps;
	const Gap *last = NULL;
	uint64_t samples = 0;

	for (guint i = 0; i < gaps->len; i++) {
		if (g_array_index(gaps, Gap, i).kind != GAP_UNDECLARED)
			continue;
		last = &g_array_index(gaps, Gap, i);
		samples += last->samples;
	}
	if (last)
		log_warning("%s not pushed: %s",
		            format_counted(samples, "sample is", "samples are").text,
		            last->description);
}

unsigned push_batch_send(PushBatch *batch, const SymbolOptions *symbols, PushSender *sender)
{
	Profile *profile = batch->profile;
	g_autoptr(GError) error = NULL;
	guint sent = 0;

	warn_of_undeclared_samples(profile);
	if (!batch->values->len)
		return 0;
	for (guint i = 0; i < batch->values->len; i++) {
		const Value *value = &g_array_index(batch->values, Value, i);

		/* `wall` follows from its parts. */
		if (value->value.metric != profile_role_metric(profile, METRIC_WALL))
			profile_observe(profile, &(Observation){ .sample = value->sample,
			                                         .values = &value->value,
			                                         .value_count = 1 });
	}
	if (!symbolize(profile, symbols, &error))
		log_warning("pushing only the names that the agents sent: %s", error->message);
	allocator_frames_drop(profile);
	wait_states_settle(profile);
	interpreter_frames_fold(profile);
	list_samples(batch);
	for (; sent < batch->series->len && !push_sender_is_closed(sender); sent++)
		push_series_send(&g_array_index(batch->series, PushSeries, sent), profile,
		                 batch->history, sender);
	return batch->series->len - sent;
}
