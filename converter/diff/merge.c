#include "converter/diff/merge.h"

#include <math.h>

#include "common/base/error.h"
#include "converter/diff/match.h"
#include "converter/profile/rewrite.h"
#include "converter/profile/values.h"
#include "converter/wording/names.h"

/* So large that rounding does not show, and exact in JavaScript. */
#define TOTAL_WIDTH 1e10

typedef struct {
	const Profile *from;
	Profile *to;
	FunctionId *matches;
	StringId old_program; /* in `from`: a process name that is replaced by `new_program` */
	StringId new_program;
} Copy;

static StringId copy_string(const Copy *copy, StringId id)
{
	return profile_add_string(copy->to, profile_string(copy->from, id));
}

static ModuleId copy_module(const Copy *copy, ModuleId id)
{
	const Module *old = profile_module(copy->from, id);

	if (!id)
		return 0;
	id = profile_add_module(copy->to, old->kind, profile_string(copy->from, old->path),
	                        profile_string(copy->from, old->build_id));
	Module *new = profile_module(copy->to, id);
	new->build_id_is_hash = old->build_id_is_hash;
	if (!new->load_segments->len)
		g_array_append_vals(new->load_segments, old->load_segments->data,
		                    old->load_segments->len);
	return id;
}

static FunctionId copy_function(const Copy *copy, Function function)
{
	function.name = copy_string(copy, function.name);
	function.system_name = copy_string(copy, function.system_name);
	function.file = copy_string(copy, function.file);
	function.module = copy_module(copy, function.module);
	return profile_add_function(copy->to, function);
}

static FrameId copy_frame(const Copy *copy, Frame frame)
{
	Function function = profile_function(copy->from, frame.function);
	FunctionId match = copy->matches[frame.function];

	frame.function = copy->matches[frame.function] = match ?: copy_function(copy, function);
	frame.file = copy_string(copy, frame.file);
	frame.category = 0;
	/* The two builds may have been made in different folders. */
	StringId own_file = profile_function(copy->to, frame.function).file;
	if (g_str_equal(names_base(profile_string(copy->to, frame.file)),
	                names_base(profile_string(copy->to, own_file))))
		frame.file = own_file;
	return profile_add_frame(copy->to, frame);
}

/* A new array of the new ids, by the old ones. */
static StackId *copy_stacks(const Copy *copy)
{
	g_autofree FrameId *frames = g_new0(FrameId, copy->from->frames.count + 1);
	StackId *stacks = g_new0(StackId, copy->from->stacks.count + 1);

	for (StackId id = 1; id <= copy->from->stacks.count; id++) {
		StackNode node = profile_stack(copy->from, id);

		if (!frames[node.frame])
			frames[node.frame] =
				copy_frame(copy, profile_frame(copy->from, node.frame));
		stacks[id] = profile_add_stack(copy->to, stacks[node.parent], frames[node.frame]);
	}
	return stacks;
}

static LabelSetId *copy_label_sets(const Copy *copy)
{
	LabelSetId *sets = g_new0(LabelSetId, copy->from->label_sets.count + 1);

	for (LabelSetId id = 1; id <= copy->from->label_sets.count; id++) {
		LabelSet set = profile_label_set(copy->from, id);

		sets[id] = profile_add_label(copy->to, sets[set.rest],
		                             profile_string(copy->from, set.label.key),
		                             profile_string(copy->from, set.label.value));
	}
	return sets;
}

static StringId copy_task_name(const Copy *copy, StringId name)
{
	return name && name == copy->old_program ? copy->new_program : copy_string(copy, name);
}

static void copy_samples(const Copy *copy, const Difference *difference, const Origins *origins)
{
	g_autofree LabelSetId *label_sets = copy_label_sets(copy);

	for (SampleId id = 1; id <= copy->from->samples.count; id++) {
		Sample old = profile_sample(copy->from, id);
		Thread thread = profile_thread(copy->from, old.thread);
		Thread named = { .process_name = copy_task_name(copy, thread.process_name) };

		named.name = copy_task_name(copy, thread.name);
		Sample new = { origins->new_stacks[old.stack], profile_add_thread(copy->to, named),
			       label_sets[old.labels], 0 };
		SampleId sample = interner_add(&copy->to->samples, &new, NULL);
		for (MetricId metric = 0; metric < difference->metric_count; metric++)
			profile_add_value(
				copy->to, sample,
				(MetricValue){ difference_before_metric(difference, metric),
			                       profile_value(copy->from, id,
			                                     origins->old_metrics[metric]) });
	}
}

static bool forget_task_numbers(Profile *profile, Sample *sample, G_GNUC_UNUSED void *context)
{
	Thread thread = profile_thread(profile, sample->thread);

	thread.pid = thread.tid = thread.host = 0;
	sample->thread = profile_add_thread(profile, thread);
	return true;
}

/* The process name that all samples have, or 0. */
static StringId only_program(const Profile *profile)
{
	StringId name = profile_thread(profile, profile_sample(profile, 1).thread).process_name;

	for (SampleId id = 2; id <= profile->samples.count; id++)
		if (profile_thread(profile, profile_sample(profile, id).thread).process_name !=
		    name)
			return 0;
	return name;
}

static MetricId same_metric(const Profile *in, const Profile *of, MetricId id)
{
	const Metric *metric = profile_metric(of, id);
	MetricId found = profile_find_metric(in, profile_string(of, metric->name));

	if (found != NO_METRIC && !g_str_equal(profile_string(in, profile_metric(in, found)->unit),
	                                       profile_string(of, metric->unit)))
		return NO_METRIC;
	return found;
}

/*
 * AFTER's own metric if BEFORE has it, else BEFORE's, else any that both have. A side that does not
 * show `samples` has a reason, such as mixed rates, and so goes first, as does one with a leak.
 */
static MetricId choose_shown(const Profile *before, const Profile *after)
{
	MetricId shown = same_metric(after, before, before->default_metric);
	bool is_count = after->default_metric == profile_role_metric(after, METRIC_SAMPLES);

	if (shown != NO_METRIC && profile_metric(after, shown)->topic == TOPIC_HELD)
		return shown;
	if (same_metric(before, after, after->default_metric) != NO_METRIC &&
	    !(is_count && shown != NO_METRIC))
		return after->default_metric;
	for (MetricId id = 0; shown == NO_METRIC && id < before->metrics->len; id++)
		shown = same_metric(after, before, id);
	return shown;
}

static bool check_side(const Profile *profile, MetricId metric, const char *name, bool may_be_empty,
                       GError **error)
{
	if (!values_check_costs(profile, metric, "a comparison", error)) {
		g_prefix_error(error, "%s: ", name);
		return false;
	}
	return may_be_empty || profile_total(profile, metric) ||
	       fail(error, ERROR_ABSENT, "%s: there is nothing to compare: its '%s' is 0", name,
	            profile_metric_name(profile, metric));
}

/* A metric that BEFORE lacks would look as if it were all new. */
static void keep_common_metrics(const Profile *before, Profile *after)
{
	for (MetricId id = after->metrics->len; id-- > 0;)
		if (same_metric(before, after, id) == NO_METRIC)
			profile_remove_metric(after, id);
}

static MetricId append_metric(Profile *profile, const char *prefix, MetricId like)
{
	Metric metric = *profile_metric(profile, like);
	g_autofree char *name = g_strconcat(prefix, profile_string(profile, metric.name), NULL);

	metric.name = profile_add_string(profile, name);
	metric.role = METRIC_PLAIN;
	metric.topic = TOPIC_ANY;
	metric.values = g_array_new(FALSE, TRUE, sizeof(int64_t));
	g_array_append_val(profile->metrics, metric);
	return profile->metrics->len - 1;
}

void origins_clear(Origins *origins)
{
	g_free(origins->new_stacks);
	g_free(origins->old_metrics);
}

bool diff_merge(Profile *before, Profile *after, Difference *difference, Origins *origins,
                GError **error)
{
	MetricId shown = choose_shown(before, after);

	if (shown == NO_METRIC)
		return fail(error, ERROR_UNSUPPORTED,
		            "%s and %s have no metric in common; 'stacktap info' lists them",
		            difference->before.name, difference->after.name);
	MetricId old = same_metric(before, after, shown);
	/* A leak may begin, or end. */
	bool may_be_empty = profile_metric_is_heap(after, shown) &&
	                    (profile_total(before, old) || profile_total(after, shown));

	if (!check_side(before, old, difference->before.name, may_be_empty, error) ||
	    !check_side(after, shown, difference->after.name, may_be_empty, error))
		return false;

	diff_gather_nameless(before, after);
	diff_gather_nameless(after, before);
	after->default_metric = shown;
	keep_common_metrics(before, after);
	difference->shown = after->default_metric;
	difference->metric_count = after->metrics->len;
	origins->old_metrics = g_new(MetricId, difference->metric_count);
	for (MetricId id = 0; id < difference->metric_count; id++) {
		origins->old_metrics[id] = same_metric(before, after, id);
		append_metric(after, "before:", id);
	}
	profile_rewrite_samples(after, forget_task_numbers, NULL);

	g_autofree FunctionId *matches = diff_match_functions(before, after);
	Copy copy = { before, after, matches, .new_program = only_program(after) };
	copy.old_program = copy.new_program ? only_program(before) : 0;
	origins->new_stacks = copy_stacks(&copy);
	copy_samples(&copy, difference, origins);
	return true;
}

void diff_add_widths(Profile *profile, Difference *difference)
{
	MetricId before = difference_before_metric(difference, difference->shown);
	const Comparison *shown = &difference->comparisons[difference->shown];
	double scale = shown->scale.factor;
	double whole = shown->after_compared + shown->before_compared;

	difference->width_metric = append_metric(profile, "width:", difference->shown);
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		double both = (double)profile_value(profile, id, difference->shown) +
		              scale * (double)profile_value(profile, id, before);

		profile_add_value(profile, id,
		                  (MetricValue){ difference->width_metric,
		                                 (int64_t)ceil(both / whole * TOTAL_WIDTH) });
	}
}
