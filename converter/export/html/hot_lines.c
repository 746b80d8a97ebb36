/* Finds the lines whose source is worth a place in the report. */
#include "converter/export/html/hot_lines.h"

#include <math.h>

/* A thousandth, less what rounding may lose. */
#define LEAST_HOT_SHARE 0.000999999

enum { MOST_PASSAGES = 2000 };

/* A sum in which a stack counts once, however deep it recurses. */
typedef struct {
	double weight;
	StackId counted;
} Tally;

typedef struct {
	const ReportSource *source;
	HotLines *hot;
	Interner line_keys;    /* of a passage's id and a line */
	uint32_t *frame_lines; /* by FrameId; 0 until needed */
	Tally *lines, *passages;
} Weighing;

/*
 * A new array by StackId, in which each sample has its largest share of any metric. A comparison
 * has AFTER's source, so BEFORE's samples count for nothing and name no file.
 */
static double *weigh_stacks(const ReportSource *source)
{
	const Profile *profile = source->profile;
	g_autofree double *shares = g_new0(double, profile->samples.count + 1);
	double *weights = g_new0(double, profile->stacks.count + 1);

	for (guint i = 0; i < source->columns->len; i += source->options->difference ? 2 : 1) {
		MetricId metric = g_array_index(source->columns, MetricId, i);
		double total = (double)(profile_total(profile, metric) ?: 1);

		for (SampleId id = 1; id <= profile->samples.count; id++)
			shares[id] = fmax(shares[id],
			                  (double)profile_value(profile, id, metric) / total);
	}
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		weights[profile_sample(profile, id).stack] += shares[id];
		weights[profile_sample(profile, id).waker] += shares[id];
	}
	return weights;
}

static uint32_t add_line(Weighing *weighing, Frame frame)
{
	const Profile *profile = weighing->source->profile;
	const CallTree *tree = weighing->source->tree;
	HotLines *hot = weighing->hot;
	CallSite site = call_tree_describe_frame(tree, frame, true);
	PassageKey key = passage_key_of(&site);
	bool added;
	uint32_t id = interner_add(&hot->keys, &key, &added);

	g_array_set_size(hot->passages, hot->keys.count + 1);
	Passage *passage = &g_array_index(hot->passages, Passage, id);
	if (added)
		*passage = (Passage){ frame.function,
			              .file = names_file_of(tree->names, profile, frame) };
	if (site.file == site.function_file)
		passage->first_line = site.start_line;

	ModuleId known = profile_function(profile, passage->function).module;
	ModuleId module = profile_function(profile, frame.function).module;
	passage->mixes_builds |=
		frame.kind == FRAME_NATIVE && profile_module(profile, known)->build_id !=
						      profile_module(profile, module)->build_id;
	return interner_add(&weighing->line_keys, (uint32_t[]){ id, frame.line }, NULL);
}

static void count(Tally *tally, StackId stack, double weight)
{
	tally->weight += tally->counted == stack ? 0 : weight;
	tally->counted = stack;
}

static void add_stack(Weighing *weighing, StackId stack, double weight)
{
	const Profile *profile = weighing->source->profile;

	for (StackId at = stack; at; at = profile_stack(profile, at).parent) {
		FrameId id = profile_stack(profile, at).frame;
		Frame frame = profile_frame(profile, id);
		uint32_t *line = &weighing->frame_lines[id];

		if (!frame.line || !names_file_of(weighing->source->tree->names, profile, frame))
			continue;
		weighing->hot->last_frame = MAX(weighing->hot->last_frame, id);
		*line = *line ?: add_line(weighing, frame);
		const uint32_t *key = interner_key(&weighing->line_keys, *line);
		count(&weighing->lines[*line], stack, weight);
		count(&weighing->passages[key[0]], stack, weight);
	}
}

static int compare_heavier(const void *left, const void *right)
{
	const HotLine *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

/* Each passage may cost a search or a download, so their number has a limit too. */
static void keep_first_passages(HotLines *hot)
{
	g_autofree bool *is_kept = g_new0(bool, hot->keys.count + 1);
	guint passages = 0, kept = 0;

	for (guint i = 0; i < hot->lines->len; i++) {
		HotLine line = g_array_index(hot->lines, HotLine, i);

		if (!is_kept[line.passage] && passages++ < MOST_PASSAGES)
			is_kept[line.passage] = true;
		if (is_kept[line.passage])
			g_array_index(hot->lines, HotLine, kept++) = line;
	}
	g_array_set_size(hot->lines, kept);
}

void hot_lines_init(HotLines *hot, const ReportSource *source)
{
	const Profile *profile = source->profile;
	g_autofree double *weights = weigh_stacks(source);
	g_autofree uint32_t *frame_lines = g_new0(uint32_t, profile->frames.count + 1);
	g_autofree Tally *lines = g_new0(Tally, profile->frames.count + 1);
	g_autofree Tally *passages = g_new0(Tally, profile->frames.count + 1);
	Weighing weighing = { source, hot, .frame_lines = frame_lines, lines, passages };

	interner_init(&hot->keys, sizeof(PassageKey));
	interner_init(&weighing.line_keys, 2 * sizeof(uint32_t));
	hot->last_frame = 0;
	hot->passages = g_array_new(FALSE, TRUE, sizeof(Passage));
	hot->lines = g_array_new(FALSE, FALSE, sizeof(HotLine));
	for (StackId stack = 1; stack <= profile->stacks.count; stack++)
		if (weights[stack] > 0)
			add_stack(&weighing, stack, weights[stack]);
	for (uint32_t id = 1; id <= weighing.line_keys.count; id++) {
		const uint32_t *key = interner_key(&weighing.line_keys, id);

		if (passages[key[0]].weight >= LEAST_HOT_SHARE)
			g_array_append_vals(hot->lines,
			                    &(HotLine){ key[0], key[1], lines[id].weight }, 1);
	}
	interner_clear(&weighing.line_keys);
	g_array_sort(hot->lines, compare_heavier);
	keep_first_passages(hot);
}

void hot_lines_clear(HotLines *hot)
{
	interner_clear(&hot->keys);
	g_array_unref(hot->passages);
	g_array_unref(hot->lines);
}
