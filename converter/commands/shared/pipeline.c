#include "converter/commands/shared/pipeline.h"

#include <unistd.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "converter/commands/shared/metric_choice.h"
#include "converter/commands/shared/progress.h"
#include "converter/import/folder.h"
#include "converter/import/formats.h"
#include "converter/import/stk/index/skipper.h"
#include "converter/profile/assessment.h"
#include "converter/profile/fleet.h"
#include "converter/profile/timeline.h"
#include "converter/slice/draft.h"
#include "converter/symbols/places.h"
#include "converter/transform/allocator_frames.h"
#include "converter/transform/drop_frames.h"
#include "converter/transform/host_watch.h"
#include "converter/transform/interpreter_frames.h"
#include "converter/transform/stall_search.h"
#include "converter/transform/transforms.h"
#include "converter/transform/wait_states.h"

typedef struct {
	const ProfileOptions *options;
	GPtrArray *inputs;
	Progress *progress;
	const Places *places;
	MetricChoice *metrics;
	TimeSpan recorded; /* all of the inputs' time; zeros unless the range needed it */
} Pipeline;

static void show_reading(void *progress, const Input *input)
{
	if (!progress_is_due(progress))
		return;
	if (input->size)
		progress_show(progress, "reading %s: %s", input->name,
		              format_share(input->position, input->size).text);
	else
		progress_show(progress, "reading %s: %s", input->name,
		              format_size(input->position).text);
}

static bool add_inputs(Pipeline *pipeline, char *const *paths, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for (char *const *path = paths; *path; path++) {
		if (!g_hash_table_add(seen, *path)) {
			if (g_str_equal(*path, "-"))
				return fail(error, ERROR_USAGE,
				            "standard input can be read only once; give - once");
			log_warning("%s is given more than once", *path);
		}
		Input *input = input_new(*path);
		if (pipeline->options->open_input)
			input->kept_fd = dup(*pipeline->options->open_input);
		input->options = pipeline->options->import;
		input->on_read = show_reading;
		input->on_read_context = pipeline->progress;
		input->options.places = pipeline->places;
		g_ptr_array_add(pipeline->inputs, input);
	}
	return true;
}

typedef struct {
	Profile *profile;
	Skipper *skipper;
	Progress *progress;
} Pass;

static bool import_trace(Input *input, void *pass, GError **error)
{
	return importer_read(input, ((Pass *)pass)->profile, error);
}

static void add_damage(const char *phrase, void *pass)
{
	quality_add_gap(&((Pass *)pass)->profile->quality,
	                &(Gap){ .kind = GAP_DAMAGE, .description = (char *)phrase });
}

static void add_note(const char *text, void *pass)
{
	quality_add_first_note(&((Pass *)pass)->profile->quality, text);
}

static bool skip_trace(const char *path, void *context)
{
	const Pass *pass = context;

	if (progress_is_due(pass->progress))
		progress_show(pass->progress, "reading %s", path);
	return skipper_skip(pass->skipper, path);
}

static bool import_input(Pass *pass, Input *input, GError **error)
{
	const FolderVisitor visitor = { import_trace, add_damage, add_note, pass, skip_trace };

	if (input_is_folder(input))
		return folder_visit_traces(input, &visitor, error);
	if (input_is_named(input) && skip_trace(input->path, pass))
		return true;
	return input_open(input, error) && import_trace(input, pass, error);
}

static bool import_all(const Pipeline *pipeline, Profile *profile, GError **error)
{
	g_autoptr(Skipper) skipper = skipper_new(profile);

	for (guint i = 0; i < pipeline->inputs->len; i++) {
		Input *input = pipeline->inputs->pdata[i];

		if (!import_input(&(Pass){ profile, skipper, pipeline->progress }, input, error))
			return false;
		input_close(input);
		fleet_end_input(profile, input->name);
		if (profile->draft)
			slice_draft_end_input(profile->draft);
		if (!profile->selection.is_outline)
			metric_choice_add_input(pipeline->metrics, profile, input->name);
	}
	if (!importers_finish(profile, error))
		return false;
	skipper_finish(skipper);
	return true;
}

static void select_labels(Selection *selection, const SampleFilterOptions *options)
{
	selection->may_accept = options->labels ? sample_filter_may_accept : NULL;
	selection->note_refusal = sample_filter_note_refusal;
}

/* The filter sees the sample all the same, so that it can explain an empty outline. */
static bool accept_nothing(const Profile *profile, Sample sample, void *filter)
{
	sample_filter_accepts(profile, sample, filter);
	return false;
}

/* Samples add up as they are read, so a time such as "the last minute" takes a pass of its own. */
static bool find_recorded_span(Pipeline *pipeline, GError **error)
{
	g_autoptr(Profile) outline = profile_new();
	g_autoptr(SampleFilter) filter = sample_filter_new(
		pipeline->options->both_sides ?: &pipeline->options->filter, NULL);

	for (guint i = 0; i < pipeline->inputs->len; i++)
		if (!input_is_folder(pipeline->inputs->pdata[i]) &&
		    !input_keep(pipeline->inputs->pdata[i], error))
			return false;
	outline->selection.accepts = accept_nothing;
	select_labels(&outline->selection, &pipeline->options->filter);
	outline->selection.limit_labels = sample_filter_limit_labels;
	outline->selection.context = filter;
	outline->selection.is_outline = true;
	if (!import_all(pipeline, outline, error) ||
	    (!outline->end_ns && !sample_filter_check_outcome(filter, outline, error)))
		return false;
	if (!outline->end_ns)
		return fail(error, ERROR_UNSUPPORTED,
		            "the input has no times; leave out --from, --to and --last");
	pipeline->recorded = (TimeSpan){ outline->start_ns, outline->end_ns };
	return true;
}

static bool refuse_empty_range(const Pipeline *pipeline, GError **error)
{
	if (!pipeline->recorded.to_ns)
		return fail(error, ERROR_ABSENT,
		            "no sample is in the selected time; 'stacktap info' shows when the "
		            "input was recorded");
	g_autofree char *span = time_span_describe(pipeline->recorded);
	return fail(error, ERROR_ABSENT,
	            "no sample is in the selected time; the input runs from %s", span);
}

static bool is_requested(const TransformRequest *request)
{
	return request->flag || request->values;
}

static bool needs_wakers(const ProfileOptions *options)
{
	for (size_t i = 0; i < transform_count; i++)
		if (transforms[i]->needs_wakers && is_requested(&options->transforms[i]))
			return true;
	return options->needs_timeline || options->draft;
}

static bool edits_need_timeline(const ProfileOptions *options)
{
	for (size_t i = 0; i < transform_count; i++)
		if (transforms[i]->needs_timeline && is_requested(&options->transforms[i]))
			return true;
	return false;
}

static bool import_with_stalls(const Pipeline *pipeline, Profile *profile, GError **error)
{
	const ProfileOptions *options = pipeline->options;
	g_autoptr(StallSearch) search = options->needs_timeline && !options->is_compared
	                                        ? stall_search_new(profile, options->least_stall_ns)
	                                        : NULL;
	G_GNUC_UNUSED g_autoptr(HostWatch) watch =
		options->is_compared
			? host_watch_new(profile, &options->filter, edits_need_timeline(options))
			: NULL;

	if (!import_all(pipeline, profile, error))
		return false;
	if (search)
		stall_search_finish(search);
	if (profile->draft)
		slice_draft_end_import(profile->draft);
	return true;
}

/* A choice of threads or labels leaves the processes that it has samples of. */
static void settle_resident(Profile *profile, bool is_chosen)
{
	if (!is_chosen) {
		resident_settle(&profile->resident, profile->start_ns, profile->end_ns, NULL);
		return;
	}
	g_auto(Interner) sampled = fleet_sampled_processes(profile);

	resident_settle(&profile->resident, profile->start_ns, profile->end_ns, &sampled);
}

static bool import_selection(Pipeline *pipeline, Profile *profile, GError **error)
{
	const TimeRange *range = &pipeline->options->range;
	g_autoptr(SampleFilter) filter = sample_filter_new(&pipeline->options->filter, error);
	TimeSpan span;

	if (!filter || (time_range_is_relative(range) && !find_recorded_span(pipeline, error)) ||
	    !time_range_resolve(range, pipeline->recorded, &span, error))
		return false;
	profile->selection = (Selection){ .from_ns = span.from_ns,
		                          .to_ns = span.to_ns,
		                          .accepts = sample_filter_accepts,
		                          .context = filter,
		                          .wants_all_held = pipeline->options->wants_all_held,
		                          .wants_wakers = needs_wakers(pipeline->options) };
	select_labels(&profile->selection, &pipeline->options->filter);
	sample_filter_spare_key(filter, pipeline->options->grouping.label);
	if (!pipeline->options->needs_all_labels)
		profile->selection.limit_labels = sample_filter_limit_labels;
	host_watch_note_choice(&profile->fleet, &pipeline->options->filter);
	bool is_chosen = profile->fleet.is_chosen; /* a slice among the inputs may set it too */
	bool imported = import_with_stalls(pipeline, profile, error);
	settle_resident(profile, is_chosen);
	profile->selection.accepts = NULL;
	profile->selection.may_accept = NULL;
	profile->selection.limit_labels = NULL;
	if (!imported || profile->samples.count)
		return imported;
	if (!sample_filter_check_outcome(filter, profile, error))
		return false;
	return time_range_is_everything(range) || pipeline->options->is_repeated ||
	       refuse_empty_range(pipeline, error);
}

static void show_symbolizing(void *progress, const char *module, size_t done, size_t total)
{
	progress_show(progress, "naming frames, %zu of %zu: %s", done + 1, total, module);
}

static bool name_frames(const Pipeline *pipeline, Profile *profile, GError **error)
{
	SymbolOptions options = pipeline->options->symbols;

	options.places = pipeline->places;
	options.progress = show_symbolizing;
	options.progress_context = pipeline->progress;
	if (!symbolize(profile, &options, error))
		return false;
	assessment_keep_marks(profile);
	if (!drop_frames_apply(profile, error))
		return false;
	allocator_frames_drop(profile);
	if (pipeline->options->is_moment)
		wait_states_settle_in(profile, profile->default_metric);
	else
		wait_states_settle(profile);
	if (!pipeline->options->interpreter_frames)
		interpreter_frames_fold(profile);
	return sample_filter_select_states(&pipeline->options->filter, profile, error);
}

static bool apply_transforms(Profile *profile, const TransformRequest *requests, GError **error)
{
	for (size_t i = 0; i < transform_count; i++) {
		bool had_samples = profile->samples.count > 0;

		if (!is_requested(&requests[i]))
			continue;
		if (!transforms[i]->apply(profile, requests[i].values, error))
			return false;
		if (had_samples && !profile->samples.count)
			return fail(error, ERROR_ABSENT, "--%s leaves no sample",
			            transforms[i]->option);
	}
	return true;
}

static void warn_of_unused_grouping(const Profile *profile, Grouping grouping)
{
	if (grouping.kind != GROUP_LABEL)
		return;
	for (LabelSetId set = 1; set <= profile->label_sets.count; set++)
		if (profile_label_value(profile, set, grouping.label))
			return;
	log_warning("--group-by: no sample has the label '%s'; 'stacktap info' lists the labels",
	            grouping.label);
}

Profile *pipeline_load(char *const *paths, const ProfileOptions *options, GError **error)
{
	g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)input_free);
	g_autoptr(Profile) profile = profile_new();
	g_auto(Progress) progress;
	const SymbolOptions *symbols = &options->symbols;
	g_auto(Places) own = { 0 };
	g_auto(MetricChoice) metrics = { .keeps_to_time = options->is_about_time };
	Pipeline pipeline = { .options = options,
		              .inputs = inputs,
		              .progress = &progress,
		              .metrics = &metrics,
		              .places = symbols->places ?: &own };

	if (!symbols->places)
		own = places_make(symbols->sysroot, symbols->debug_dirs, symbols->debuginfod_url);
	progress_init(&progress);
	progress.enabled &= !options->is_repeated;
	if (options->needs_timeline || edits_need_timeline(options))
		profile_keep_timeline(profile);
	if (options->draft)
		slice_draft_attach(options->draft, profile);
	if (!add_inputs(&pipeline, paths, error) || !import_selection(&pipeline, profile, error) ||
	    !metric_choice_settle(&metrics, profile, options->metric, error) ||
	    !name_frames(&pipeline, profile, error) ||
	    !apply_transforms(profile, options->transforms, error))
		return NULL;
	progress_clear(&progress);
	fleet_settle(profile);
	if (options->is_repeated)
		return g_steal_pointer(&profile);
	warn_of_unused_grouping(profile, options->grouping);
	if (options->granularity && profile_role_metric(profile, METRIC_SPAN_TIME) == NO_METRIC)
		log_warning("--granularity changes only span traces, and the input is none");
	return g_steal_pointer(&profile);
}
