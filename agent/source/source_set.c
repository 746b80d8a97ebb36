#include "agent/source/source_set.h"

#include "bpf/skeleton.h"

typedef struct {
	const Source *source;
	void *state; /* NULL unless it has started */
} Member;

struct SourceSet {
	const Source *const *table;
	const GivenOptions *options;
	uint32_t chosen;     /* a bit for each row of the table */
	uint32_t refused;    /* likewise, with all that the same option turns on */
	GPtrArray *refusals; /* a line for each source that is left out */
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

/* Several sources may feed the same ones. */
static bool has_metrics(const SourceSet *set, const TraceMetric *metrics)
{
	FOR_EACH_MEMBER (set, member)
		if (member->source->metrics == metrics)
			return true;
	return false;
}

static void add_member(SourceSet *set, const Source *source)
{
	if (!has_metrics(set, source->metrics))
		g_array_append_vals(set->metrics, source->metrics, source->metric_count);
	set->members[set->count++].source = source;
	if (source->add_metrics)
		source->add_metrics(set->options, set->metrics);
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
	set->refusals = g_ptr_array_new_with_free_func(g_free);
	set->metrics = g_array_new(FALSE, FALSE, sizeof(TraceMetric));
	for (size_t i = 0; i < size; i++) {
		if (table[i]->option != NO_OPTION && !given_options_have(options, table[i]->option))
			continue;
		if (table[i]->is_wanted && !table[i]->is_wanted(options))
			continue;
		if (table[i]->check_options && !table[i]->check_options(options, error))
			return NULL;
		set->chosen |= 1U << i;
	}
	return g_steal_pointer(&set);
}

void source_set_free(SourceSet *set)
{
	if (!set)
		return;
	g_array_unref(set->metrics);
	g_ptr_array_unref(set->refusals);
	g_free(set);
}

static void leave_out(SourceSet *set, size_t row, const char *why, const GError *cause)
{
	set->chosen &= ~(1U << row);
	for (size_t i = 0; set->table[i]; i++)
		set->refused |= (uint32_t)(set->table[i]->option == set->table[row]->option) << i;
	g_ptr_array_add(set->refusals, g_strdup_printf("recording without --%s%s: %s",
	                                               AGENT_OPTIONS[set->table[row]->option].name,
	                                               why, cause->message));
}

/* Begins with the sources that are always on, and adds the others one by one. */
static bool load_what_works(SourceSet *set, ProgramLoader load, void *context, GError **error)
{
	uint32_t wanted = set->chosen;

	for (size_t i = 0; set->table[i]; i++)
		if (set->table[i]->option != NO_OPTION)
			set->chosen &= ~(1U << i);
	if (!load(context, error))
		return false;
	for (size_t i = 0; set->table[i]; i++) {
		g_autoptr(GError) cause = NULL;

		if (!(wanted & ~set->chosen & 1U << i))
			continue;
		set->chosen |= 1U << i;
		if (!load(context, &cause))
			leave_out(set, i, ", whose BPF programs the kernel refused", cause);
	}
	return load(context, error);
}

bool source_set_load(SourceSet *set, ProgramLoader load, void *context, GError **error)
{
	for (size_t i = 0; set->table[i]; i++) {
		g_autoptr(GError) cause = NULL;

		if (set->chosen & 1U << i && set->table[i]->check_kernel &&
		    !set->table[i]->check_kernel(&cause))
			leave_out(set, i, "", cause);
	}
	if (!load(context, NULL) && !load_what_works(set, load, context, error))
		return false;
	for (size_t i = 0; set->table[i]; i++)
		if (set->chosen & ~set->refused & 1U << i)
			add_member(set, set->table[i]);
	return true;
}

const GArray *source_set_metrics(const SourceSet *set)
{
	return set->metrics;
}

void source_set_choose_programs(const SourceSet *set, struct sampler_bpf *bpf)
{
	for (size_t i = 0; set->table[i]; i++) {
		bool is_on = set->chosen & 1U << i;

		if (set->table[i]->choose_programs)
			set->table[i]->choose_programs(bpf, is_on);
		if (is_on && set->table[i]->add_programs)
			set->table[i]->add_programs(set->options, bpf);
		if (is_on && set->table[i]->takes_spare_walks)
			bpf_map__set_max_entries(bpf->maps.spare_walks,
			                         libbpf_num_possible_cpus() * SPARE_WALKS_A_CPU);
	}
}

bool source_set_start(SourceSet *set, const SourceHost *host, GError **error)
{
	for (guint i = 0; i < set->refusals->len; i++)
		tally_advise(host->tally, set->refusals->pdata[i]);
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

bool source_set_has_finished(const SourceSet *set)
{
	FOR_EACH_MEMBER (set, member)
		if (member->source->has_finished && member->source->has_finished(member->state))
			return true;
	return false;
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
		taker->take_unplaced(state, raw);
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
	TELL_ALL(set, wind_down);
	TELL_ALL(set, stop);
}

void source_set_end_block(SourceSet *set, int64_t now_ns, bool is_last)
{
	TELL_ALL(set, end_block, now_ns, is_last);
}
