#include "agent/source/source_set.h"

typedef struct {
	const Source *source;
	void *state; /* NULL unless it has started */
} Member;

struct SourceSet {
	const Source *const *table;
	const GivenOptions *options;
	GArray *metrics;
	const StackUse *uses[RAW_KIND_COUNT];
	size_t count;
	Member members[];
};

#define FOR_EACH_MEMBER(set, member) \
	for (__auto_type(member) = (set)->members; (member) < (set)->members + (set)->count; \
	     (member)++)

/* Calls a function of the interface in each started source that has it. */
#define TELL_ALL(set, function, ...) \
	FOR_EACH_MEMBER (set, member) \
		if (member->state && member->source->function) \
	member->source->function(member->state, ##__VA_ARGS__)

static bool is_on(const SourceSet *set, const Source *source)
{
	return source->option == NO_OPTION || given_options_have(set->options, source->option);
}

static void add_member(SourceSet *set, const Source *source)
{
	set->members[set->count++].source = source;
	g_array_append_vals(set->metrics, source->metrics, source->metric_count);
	for (size_t i = 0; i < source->record_count; i++)
		if (!set->uses[source->records[i].kind])
			set->uses[source->records[i].kind] = &source->records[i].use;
}

SourceSet *source_set_new(const Source *const *table, const GivenOptions *options, GError **error)
{
	size_t size = 0;

	while (table[size])
		size++;
	g_autoptr(SourceSet) set = g_malloc0(sizeof *set + size * sizeof *set->members);

	set->table = table;
	set->options = options;
	set->metrics = g_array_new(FALSE, FALSE, sizeof(TraceMetric));
	for (size_t i = 0; i < size; i++) {
		if (!is_on(set, table[i]))
			continue;
		if (table[i]->check_options && !table[i]->check_options(options, error))
			return NULL;
		add_member(set, table[i]);
	}
	return g_steal_pointer(&set);
}

void source_set_free(SourceSet *set)
{
	if (!set)
		return;
	g_array_unref(set->metrics);
	g_free(set);
}

const GArray *source_set_metrics(const SourceSet *set)
{
	return set->metrics;
}

void source_set_choose_programs(const SourceSet *set, struct sampler_bpf *bpf)
{
	for (const Source *const *source = set->table; *source; source++)
		if ((*source)->choose_programs)
			(*source)->choose_programs(bpf, is_on(set, *source));
}

bool source_set_start(SourceSet *set, const SourceHost *host, GError **error)
{
	FOR_EACH_MEMBER (set, member) {
		member->state = member->source->start(host, error);
		if (!member->state)
			return false;
	}
	return true;
}

void source_set_release(SourceSet *set)
{
	FOR_EACH_MEMBER (set, member)
		g_clear_pointer(&member->state, member->source->free);
}

void source_set_prepare(SourceSet *set)
{
	FOR_EACH_MEMBER (set, member)
		if (member->source->prepare)
			member->source->prepare(member->state);
}

bool source_set_attach(SourceSet *set, GArray *pids, GError **error)
{
	FOR_EACH_MEMBER (set, member)
		if (member->source->attach && !member->source->attach(member->state, pids, error))
			return false;
	return true;
}

void source_set_follow_new_code(SourceSet *set)
{
	TELL_ALL(set, follow_new_code);
}

int64_t source_set_due_ns(const SourceSet *set)
{
	int64_t earliest_ns = INT64_MAX;

	FOR_EACH_MEMBER (set, member) {
		int64_t due_ns =
			member->source->due_ns ? member->source->due_ns(member->state) : INT64_MAX;

		earliest_ns = MIN(earliest_ns, due_ns);
	}
	return earliest_ns;
}

void source_set_wake(SourceSet *set, bool ends_block)
{
	TELL_ALL(set, wake, ends_block);
}

const StackUse *source_set_use_of(const SourceSet *set, enum raw_kind kind)
{
	return kind < RAW_KIND_COUNT ? set->uses[kind] : NULL;
}

static void hand_over(const RecordTaker *taker, void *state, const RawSample *raw,
                      const SampleToWrite *sample)
{
	if (sample) {
		SampleToWrite own = *sample;

		taker->take(state, raw, &own);
	} else if (taker->take_unplaced) {
		taker->take_unplaced(state, (int64_t)raw->header->time_ns);
	}
}

void source_set_take(SourceSet *set, const RawSample *raw, const SampleToWrite *sample)
{
	FOR_EACH_MEMBER (set, member)
		for (size_t i = 0; i < member->source->record_count; i++)
			if (member->source->records[i].kind == raw->header->kind)
				hand_over(&member->source->records[i], member->state, raw, sample);
}

void source_set_read_process_events(SourceSet *set, GArray *events)
{
	TELL_ALL(set, read_process_events, events);
}

void source_set_observe(SourceSet *set, const ProcessEvent *event)
{
	TELL_ALL(set, observe, event);
}

void source_set_stop(SourceSet *set)
{
	TELL_ALL(set, stop);
}

void source_set_end_block(SourceSet *set, int64_t now_ns, bool is_last)
{
	TELL_ALL(set, end_block, now_ns, is_last);
}
