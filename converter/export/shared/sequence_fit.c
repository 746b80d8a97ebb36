#include <math.h>
#include <string.h>

#include "common/base/units.h"
#include "converter/export/shared/pruning.h"
#include "converter/export/shared/sequence_fit.h"

typedef struct {
	float total;
	StackId stack;
} RankedStack;

/* The steps that become one. */
typedef struct {
	uint32_t slice_high;
	uint32_t slice_low;
	StackId stack;
	LabelSetId labels;
	uint16_t track;
	uint8_t wait; /* 0, or 1 and the state */
	bool is_pruned;
} MergeKey;

/* A caller is at least as heavy as its callee and has a lower id, so it comes first. */
static int compare_ranks(const void *left, const void *right)
{
	const RankedStack *a = left, *b = right;

	if (a->total != b->total)
		return a->total > b->total ? -1 : 1;
	return (a->stack > b->stack) - (a->stack < b->stack);
}

/* The stacks that steps use, callers first. */
static GArray *list_stacks(const Sequence *sequence)
{
	const Profile *profile = sequence->profile;
	g_autofree double *totals = g_new0(double, profile->stacks.count + 1);
	GArray *stacks = g_array_new(FALSE, FALSE, sizeof(RankedStack));

	for (guint i = 0; i < sequence->steps->len; i++)
		totals[sequence_step(sequence, i)->stack] +=
			fabs((double)sequence_step(sequence, i)->value);
	for (StackId id = profile->stacks.count; id > 0; id--)
		totals[profile_stack(profile, id).parent] += totals[id];
	for (StackId id = 1; id <= profile->stacks.count; id++)
		if (totals[id] > 0)
			g_array_append_vals(stacks, &(RankedStack){ (float)totals[id], id }, 1);
	return stacks;
}

/* Quotes and backslashes take two bytes. */
static size_t text_cost(const char *text)
{
	size_t cost = 0;

	for (; *text; text++)
		cost += *text == '"' || *text == '\\' ? 2 : 1;
	return cost;
}

/* How many of the first stacks the budget pays for. */
static guint count_affordable(const Sequence *sequence, const SequenceRules *rules,
                              const GArray *stacks)
{
	const Profile *profile = sequence->profile;
	g_autofree bool *has_frame = g_new0(bool, profile->frames.count + 1);
	g_autofree bool *has_function = g_new0(bool, profile->functions.count + 1);
	size_t cost = 0;

	for (guint i = 0; i < stacks->len; i++) {
		FrameId frame =
			profile_stack(profile, g_array_index(stacks, RankedStack, i).stack).frame;
		FunctionId function = profile_frame(profile, frame).function;

		cost += rules->stack_cost + (has_frame[frame] ? 0 : rules->frame_cost);
		if (!has_function[function] || (!has_frame[frame] && rules->repeats_texts))
			cost += text_cost(sequence->names->functions[function].distinct) +
			        text_cost(
					profile_string(profile, sequence->names->files[function]));
		has_frame[frame] = has_function[function] = true;
		if (cost > rules->stacks_budget)
			return i;
	}
	return stacks->len;
}

static void keep_first_stacks(Sequence *sequence, const GArray *stacks, guint count)
{
	const Profile *profile = sequence->profile;
	g_autofree StackId *nearest = g_new0(StackId, profile->stacks.count + 1);

	for (guint i = 0; i < stacks->len; i++) {
		StackId id = g_array_index(stacks, RankedStack, i).stack;

		nearest[id] = i < count ? id : nearest[profile_stack(profile, id).parent];
	}
	for (guint i = 0; i < sequence->steps->len; i++) {
		Step *step = sequence_step(sequence, i);

		step->is_pruned |= nearest[step->stack] != step->stack;
		step->stack = nearest[step->stack];
	}
}

/* Adds up equal steps in one slice of 2 to the `shift` nanoseconds. */
static void merge_steps(Sequence *sequence, int shift)
{
	g_auto(Interner) keys;

	interner_init(&keys, sizeof(MergeKey));
	for (guint i = 0; i < sequence->steps->len; i++) {
		Step step = *sequence_step(sequence, i);
		uint64_t slice =
			step.time_ns == STEP_UNTIMED ? UINT64_MAX : (uint64_t)step.time_ns >> shift;
		MergeKey key = { slice >> 32,   slice,      step.stack,
			         step.labels,   step.track, step.is_wait + step.state,
			         step.is_pruned };
		bool added;
		Step *sum = sequence_step(sequence, interner_add(&keys, &key, &added) - 1);

		if (added) {
			*sum = step;
		} else {
			sum->value = add_saturating(sum->value, step.value);
			sum->cpu_ns = add_saturating(sum->cpu_ns, step.cpu_ns);
		}
	}
	g_array_set_size(sequence->steps, keys.count);
}

static bool steps_fit(const Sequence *sequence, const SequenceRules *rules)
{
	const Profile *profile = sequence->profile;
	size_t cost = sequence->steps->len * rules->step_cost;

	if (rules->step_frame_cost) {
		g_autofree uint32_t *depths = g_new0(uint32_t, profile->stacks.count + 1);

		for (StackId id = 1; id <= profile->stacks.count; id++)
			depths[id] = depths[profile_stack(profile, id).parent] + 1;
		for (guint i = 0; i < sequence->steps->len; i++)
			cost += depths[sequence_step(sequence, i)->stack] * rules->step_frame_cost;
	}
	return cost <= rules->steps_budget;
}

static void merge_until_steps_fit(Sequence *sequence, const SequenceRules *rules)
{
	int64_t last_ns = 0;

	for (guint i = 0; i < sequence->steps->len; i++)
		if (sequence_step(sequence, i)->time_ns != STEP_UNTIMED)
			last_ns = MAX(last_ns, sequence_step(sequence, i)->time_ns);
	int widest = (int)g_bit_storage(last_ns);
	int shift =
		(int)g_bit_storage(MAX(sequence->merged_ns, last_ns / (sequence->steps->len + 1)));

	for (bool is_last = false; !is_last && !steps_fit(sequence, rules); shift += 2) {
		is_last = shift >= widest;
		merge_steps(sequence, MIN(shift, widest));
		if (last_ns)
			sequence->merged_ns =
				MAX(sequence->merged_ns, is_last ? last_ns : (int64_t)1 << shift);
	}
}

static void warn_of_pruning(Sequence *sequence)
{
	uint64_t pruned = 0, total = 0;

	for (guint i = 0; i < sequence->steps->len; i++) {
		const Step *step = sequence_step(sequence, i);
		uint64_t size = step->value < 0 ? -(uint64_t)step->value : (uint64_t)step->value;

		total += size;
		pruned += step->is_pruned ? size : 0;
	}
	if (pruned)
		sequence_warn(sequence,
		              "to fit the viewer, the lightest stacks (%s of the total) end in %s; "
		              "totals are exact, and --focus or --thread gives more detail",
		              format_share(pruned, total).text, PRUNED_NAME);
}

void sequence_fit(Sequence *sequence, const SequenceRules *rules)
{
	g_autoptr(GArray) stacks = list_stacks(sequence);

	if (count_affordable(sequence, rules, stacks) == stacks->len) {
		merge_until_steps_fit(sequence, rules);
		if (steps_fit(sequence, rules))
			return;
	}
	g_array_sort(stacks, compare_ranks);
	for (guint count = count_affordable(sequence, rules, stacks);; count /= 2) {
		keep_first_stacks(sequence, stacks, count);
		merge_until_steps_fit(sequence, rules);
		if (!count || steps_fit(sequence, rules))
			break;
	}
	warn_of_pruning(sequence);
}
