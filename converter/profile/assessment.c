#include "converter/profile/assessment.h"

#include "common/trace/special_frames.h"
#include "converter/profile/module_problems.h"
#include "converter/runtime/runtimes.h"

/* Any runtime has a few samples from before it can be read. In percent. */
enum { NEGLIGIBLE_UNREAD = 1 };

/* An input that counts no samples, such as a heap profile, is judged by its distinct stacks. */
static int64_t weight_of(const Profile *profile, SampleId sample, MetricId counts)
{
	/* The cap is far above any real count, and keeps the sums from overflowing. */
	int64_t most = INT64_MAX / profile->samples.count;

	return counts == NO_METRIC ? 1 : CLAMP(profile_value(profile, sample, counts), 0, most);
}

/* An output may have added a place, to tell namesakes apart. */
static bool is_called(const char *name, const char *stand_in)
{
	return g_str_has_prefix(name, stand_in) &&
	       (!name[strlen(stand_in)] || name[strlen(stand_in)] == ' ');
}

/* Most formats keep only a frame's name, so the stand-ins for a name are known by their text. */
static bool ends_nameless(const Profile *profile, StackId stack)
{
	Frame leaf = profile_frame(profile, profile_stack(profile, stack).frame);
	const char *name = profile_string(profile, profile_function(profile, leaf.function).name);

	return leaf.flags & FRAME_NAMELESS || is_called(name, JIT_FRAME_NAME) ||
	       is_called(name, UNKNOWN_FRAME_NAME);
}

static int compare_descending(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

/* Ties must not go by ids, which follow samples that were not selected too. */
static int compare_modules(const Profile *profile, ModuleId a, ModuleId b)
{
	return strcmp(profile_string(profile, profile_module(profile, a)->path),
	              profile_string(profile, profile_module(profile, b)->path));
}

static int compare_uses(const void *left, const void *right, void *profile)
{
	const ModuleUse *a = left, *b = right;

	return compare_descending(a->self_samples, b->self_samples)
	               ?: compare_descending(a->samples, b->samples) ?: compare_modules(profile, a->id, b->id);
}

static int compare_truncations(const void *left, const void *right, void *profile)
{
	const Truncation *a = left, *b = right;

	return compare_descending(a->samples, b->samples)
	               ?: compare_modules(profile, a->module, b->module);
}

static int compare_unread(const void *a, const void *b)
{
	return compare_descending(((const UnreadCode *)a)->samples,
	                          ((const UnreadCode *)b)->samples);
}

/* A new array by StackId. The mark may stand below a process's name or a label. */
static bool *find_marked_stacks(const Profile *profile)
{
	g_autofree bool *is_mark = g_new0(bool, profile->frames.count + 1);
	bool *is_marked = g_new0(bool, profile->stacks.count + 1);

	for (FrameId id = 1; id <= profile->frames.count; id++) {
		Function function = profile_function(profile, profile_frame(profile, id).function);

		is_mark[id] =
			g_str_equal(profile_string(profile, function.name), TRUNCATED_FRAME_NAME);
	}
	for (StackId id = 1; id <= profile->stacks.count; id++) {
		StackNode node = profile_stack(profile, id);

		is_marked[id] = is_marked[node.parent] || is_mark[node.frame];
	}
	return is_marked;
}

void assessment_keep_marks(Profile *profile)
{
	MetricId counts = profile_role_metric(profile, METRIC_SAMPLES);
	g_autofree bool *is_marked = find_marked_stacks(profile);
	g_autofree bool *is_counted =
		quality_counted_samples(&profile->quality, profile->samples.count);
	bool has_mark = false;

	for (SampleId id = 1; id <= profile->samples.count; id++)
		has_mark |= !is_counted[id] && is_marked[profile_sample(profile, id).stack];
	for (SampleId id = 1; has_mark && id <= profile->samples.count; id++)
		if (!is_counted[id])
			quality_count_mark(&profile->quality, id,
			                   is_marked[profile_sample(profile, id).stack],
			                   weight_of(profile, id, counts));
}

/* Most formats say only that a stack was cut. That does not make their other stacks whole. */
static void count_marked_stacks(Assessment *assessment)
{
	static const Explanation marked = {
		"marked", "the input marks them [truncated], and does not say why",
		"if it was made from a trace or a perf.data, run 'stacktap info' on that"
	};
	const Quality *quality = &assessment->profile->quality;
	Truncation cut = { STACK_NO_UNWIND_INFO, .samples = quality->marked, .why = &marked };

	assessment->stacks =
		assessment->user_stacks + (cut.samples ? cut.samples + quality->unmarked : 0);
	assessment->truncated = assessment->user_stacks - assessment->whole + cut.samples;
	if (cut.samples)
		g_array_append_val(assessment->truncations, cut);
}

static void count_samples(Assessment *assessment)
{
	const Profile *profile = assessment->profile;
	MetricId counts = profile_role_metric(profile, METRIC_SAMPLES);
	const Quality *quality = &profile->quality;
	g_autofree int64_t *weights =
		quality_samples_of(quality, quality->judged, profile->samples.count);

	assessment->is_sampled = counts != NO_METRIC || !profile->samples.count;
	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		int64_t ticks = weight_of(profile, sample, counts);

		if (!quality->judged)
			weights[sample] = ticks;
		assessment->ticks += ticks;
		assessment->samples += weights[sample];
		if (ends_nameless(profile, profile_sample(profile, sample).stack))
			assessment->nameless += weights[sample];
	}
	double left_out = counts == NO_METRIC ? 0 : profile_metric(profile, counts)->left_out;
	assessment->taken = assessment->ticks + quality->other_samples + quality->lost +
	                    (uint64_t)CLAMP(left_out, 0, 0x1p61);
	count_marked_stacks(assessment);
	assessment->modules = module_uses_list(profile, weights);
	assessment->unread = unread_code_find(profile, weights);
}

static void drop_negligible_unread(Assessment *assessment)
{
	GArray *unread = assessment->unread;

	for (guint i = unread->len; i-- > 0;)
		if (!share_exceeds(g_array_index(unread, UnreadCode, i).samples,
		                   assessment->samples, NEGLIGIBLE_UNREAD))
			g_array_remove_index(unread, i);
}

/* Debug information would only show more of the runtime, and still nothing of the program. */
static void excuse_files_of(const Assessment *assessment, const KnownRuntime *runtime)
{
	for (guint i = 0; i < assessment->modules->len; i++) {
		ModuleUse *use = &g_array_index(assessment->modules, ModuleUse, i);

		if (unread_runtime_has_file(runtime,
		                            profile_module_name(assessment->profile, use->id)))
			use->lacks_debug_info = false;
	}
}

/* Whether that is the file of a runtime that makes its own code, and whose frames were read. */
static bool is_compiling_runtime(const Profile *profile, ModuleId file)
{
	bool was_read = false, compiles = false;

	for (ModuleId id = 1; id < profile->modules->len; id++)
		was_read |=
			profile_module(profile, id)->kind == MODULE_INTERPRETED &&
			profile_module(profile, id)->path == profile_module(profile, file)->path;
	for (size_t i = 0; i < known_runtime_count; i++)
		compiles |= known_runtimes[i]->compiles &&
		            unread_runtime_has_file(known_runtimes[i],
		                                    profile_module_name(profile, file));
	return was_read && compiles;
}

static void explain_jit_truncations(Assessment *assessment)
{
	static const Explanation between_frames = {
		"no_unwind_info", "the runtime's own stack did not lead to a caller",
		"nothing; this happens while it rebuilds frames, as for an exception"
	};
	const UnreadCode *most =
		assessment->unread->len ? &g_array_index(assessment->unread, UnreadCode, 0) : NULL;

	assessment->in_jit_code =
		(Explanation){ "no_unwind_info", "the frame pointers of JIT code lead nowhere",
		               JIT_FRAME_POINTER_CURE };
	if (most && most->runtime->name && most->runtime->compiles)
		assessment->in_jit_code.cure = most->runtime->cure;
	for (guint i = 0; i < assessment->truncations->len; i++) {
		Truncation *cut = &g_array_index(assessment->truncations, Truncation, i);

		if (cut->why || cut->end != STACK_NO_UNWIND_INFO || !cut->module)
			continue;
		ModuleKind kind = profile_module(assessment->profile, cut->module)->kind;

		if (kind == MODULE_JIT)
			cut->why = &assessment->in_jit_code;
		else if (kind == MODULE_INTERPRETED ||
		         is_compiling_runtime(assessment->profile, cut->module))
			cut->why = &between_frames;
	}
}

static void explain_unreadable_modules(Assessment *assessment)
{
	for (guint i = 0; i < assessment->truncations->len; i++) {
		Truncation *cut = &g_array_index(assessment->truncations, Truncation, i);

		if (!cut->why && cut->end == STACK_MODULE_UNREADABLE && cut->module)
			cut->why = explain_module_problem(
				profile_module(assessment->profile, cut->module)->problem);
	}
}

Assessment *assessment_new(const Profile *profile)
{
	Assessment *assessment = g_new(Assessment, 1);

	*assessment = (Assessment){
		.profile = profile,
		.user_stacks = quality_user_stacks(&profile->quality),
		.whole = profile->quality.stack_ends[STACK_WHOLE],
		.gaps = quality_largest_gaps(&profile->quality, profile->period_ns),
		.truncations = g_array_copy(profile->quality.truncations),
	};
	if (profile->quality.judged)
		assessment->metric = profile_metric_title(profile, profile->default_metric);
	count_samples(assessment);
	drop_negligible_unread(assessment);
	g_array_sort(assessment->unread, compare_unread);
	for (guint i = 0; i < assessment->unread->len; i++)
		excuse_files_of(assessment,
		                g_array_index(assessment->unread, UnreadCode, i).runtime);
	explain_jit_truncations(assessment);
	explain_unreadable_modules(assessment);
	g_array_sort_with_data(assessment->modules, compare_uses, (void *)profile);
	g_array_sort_with_data(assessment->truncations, compare_truncations, (void *)profile);
	return assessment;
}

void assessment_free(Assessment *assessment)
{
	if (!assessment)
		return;
	g_free(assessment->metric);
	g_ptr_array_unref(assessment->gaps);
	g_array_unref(assessment->modules);
	g_array_unref(assessment->truncations);
	g_array_unref(assessment->unread);
	g_free(assessment);
}
