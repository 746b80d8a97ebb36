#include "converter/profile/profile.h"

#include <string.h>

typedef struct {
	uint32_t kind;
	StringId path;
	StringId build_id;
} ModuleKey;

static Module *module_new(ModuleKey key)
{
	Module *module = g_new(Module, 1);

	*module = (Module){
		.path = key.path,
		.build_id = key.build_id,
		.kind = key.kind,
		.load_segments = g_array_new(FALSE, FALSE, sizeof(LoadSegment)),
		.source_checksums = g_hash_table_new(NULL, NULL),
	};
	return module;
}

static void module_free(void *module)
{
	g_array_unref(((Module *)module)->load_segments);
	g_hash_table_unref(((Module *)module)->source_checksums);
	g_free(module);
}

static void clear_metric(void *metric)
{
	g_array_unref(((Metric *)metric)->values);
}

Profile *profile_new(void)
{
	Profile *profile = g_new(Profile, 1);

	*profile = (Profile){
		.default_metric = NO_METRIC,
		.selection = { .from_ns = INT64_MIN, .to_ns = INT64_MAX },
		.modules = g_ptr_array_new_with_free_func(module_free),
		.metrics = g_array_new(FALSE, FALSE, sizeof(Metric)),
		.drop_rules = g_array_new(FALSE, FALSE, sizeof(DropRule)),
		.turns = g_array_new(FALSE, TRUE, sizeof(Turns)),
		.last_names = g_hash_table_new(NULL, NULL),
		.string_storage = g_string_chunk_new(64 << 10),
		.strings = g_ptr_array_new(),
		.string_ids = g_hash_table_new(g_str_hash, g_str_equal),
	};
	quality_init(&profile->quality);
	resident_init(&profile->resident);
	fleet_init(&profile->fleet);
	block_set_init(&profile->trace_blocks);
	interner_init(&profile->functions, sizeof(Function));
	interner_init(&profile->frames, sizeof(Frame));
	interner_init(&profile->stacks, sizeof(StackNode));
	interner_init(&profile->threads, sizeof(Thread));
	interner_init(&profile->label_sets, sizeof(LabelSet));
	interner_init(&profile->samples, sizeof(Sample));
	interner_init(&profile->categories, sizeof(Category));
	interner_init(&profile->module_keys, sizeof(ModuleKey));
	g_array_set_clear_func(profile->metrics, clear_metric);
	g_ptr_array_add(profile->strings, "");
	g_ptr_array_add(profile->modules, module_new((ModuleKey){ .kind = MODULE_UNKNOWN }));
	return profile;
}

void profile_free(Profile *profile)
{
	if (!profile)
		return;
	quality_clear(&profile->quality);
	resident_clear(&profile->resident);
	fleet_clear(&profile->fleet);
	block_set_clear(&profile->trace_blocks);
	g_clear_pointer(&profile->heaps, g_tree_unref);
	g_clear_pointer(&profile->claims, g_hash_table_unref);
	g_clear_pointer(&profile->lineage, g_array_unref);
	time_set_clear(&profile->covered);
	interner_clear(&profile->functions);
	interner_clear(&profile->frames);
	interner_clear(&profile->stacks);
	interner_clear(&profile->threads);
	interner_clear(&profile->label_sets);
	interner_clear(&profile->samples);
	interner_clear(&profile->categories);
	timeline_free(profile->timeline);
	host_times_free(profile->host_times);
	interner_clear(&profile->module_keys);
	g_ptr_array_unref(profile->modules);
	g_array_unref(profile->metrics);
	g_array_unref(profile->drop_rules);
	g_array_unref(profile->turns);
	g_hash_table_unref(profile->last_names);
	g_string_chunk_free(profile->string_storage);
	g_ptr_array_unref(profile->strings);
	g_hash_table_unref(profile->string_ids);
	g_free(profile);
}

void profile_keep_timeline(Profile *profile)
{
	if (!profile->timeline)
		profile->timeline = timeline_new();
}

StringId profile_add_string(Profile *profile, const char *text)
{
	if (!text || !*text)
		return 0;
	StringId id = GPOINTER_TO_UINT(g_hash_table_lookup(profile->string_ids, text));
	if (id)
		return id;
	if (!g_utf8_validate(text, -1, NULL)) {
		g_autofree char *valid = g_utf8_make_valid(text, -1);

		return profile_add_string(profile, valid);
	}
	char *stored = g_string_chunk_insert(profile->string_storage, text);
	id = profile->strings->len;
	g_ptr_array_add(profile->strings, stored);
	g_hash_table_insert(profile->string_ids, stored, GUINT_TO_POINTER(id));
	return id;
}

ModuleId profile_add_module(Profile *profile, ModuleKind kind, const char *path,
                            const char *build_id)
{
	ModuleKey key = { .kind = kind, .path = profile_add_string(profile, path) };
	bool added;

	key.build_id = profile_add_string(profile, build_id);
	ModuleId id = interner_add(&profile->module_keys, &key, &added);
	if (added)
		g_ptr_array_add(profile->modules, module_new(key));
	return id;
}

FunctionId profile_add_function(Profile *profile, Function function)
{
	return interner_add(&profile->functions, &function, NULL);
}

FrameId profile_add_frame(Profile *profile, Frame frame)
{
	return interner_add(&profile->frames, &frame, NULL);
}

FrameId profile_add_synthetic_frame(Profile *profile, const char *name)
{
	FunctionId function = profile_add_function(
		profile, (Function){ .name = profile_add_string(profile, name) });

	return profile_add_frame(profile, (Frame){ .function = function, .kind = FRAME_SYNTHETIC });
}

StackId profile_add_stack(Profile *profile, StackId parent, FrameId frame)
{
	return interner_add(&profile->stacks, &(StackNode){ parent, frame }, NULL);
}

ThreadId profile_add_thread(Profile *profile, Thread thread)
{
	return interner_add(&profile->threads, &thread, NULL);
}

CategoryId profile_add_category(Profile *profile, const char *name, const char *color,
                                const char *subcategory)
{
	Category category = { .name = profile_add_string(profile, name) };

	category.color = profile_add_string(profile, color);
	category.subcategory = profile_add_string(profile, subcategory);
	if (profile->categories.count == UINT16_MAX)
		return interner_find(&profile->categories, &category);
	return interner_add(&profile->categories, &category, NULL);
}

LabelSetId profile_add_label(Profile *profile, LabelSetId set, const char *key, const char *value)
{
	LabelSet larger = { .rest = set, .label.key = profile_add_string(profile, key) };

	larger.label.value = profile_add_string(profile, value);
	return interner_add(&profile->label_sets, &larger, NULL);
}

StringId profile_label_value(const Profile *profile, LabelSetId set, const char *key)
{
	for (; set; set = profile_label_set(profile, set).rest) {
		Label label = profile_label_set(profile, set).label;

		if (g_str_equal(profile_string(profile, label.key), key))
			return label.value;
	}
	return 0;
}

void profile_set_period(Profile *profile, int64_t period_ns)
{
	profile->period_ns = profile->period_ns ?: period_ns;
	profile->recordings.current.period_ns = period_ns;
}

void profile_add_extent(Profile *profile, Extent extent)
{
	profile->extent = MAX(profile->extent, extent);
	profile->whole_runs += extent == EXTENT_WHOLE_RUN;
}

bool profile_cover(Profile *profile, int64_t from_ns, int64_t to_ns)
{
	from_ns = MAX(from_ns, profile->selection.from_ns);
	to_ns = MIN(to_ns, profile->selection.to_ns);
	if (from_ns > to_ns)
		return false;
	profile->start_ns = profile->start_ns ? MIN(profile->start_ns, from_ns) : from_ns;
	profile->end_ns = MAX(profile->end_ns, to_ns);
	time_set_add(&profile->covered, from_ns, to_ns);
	host_times_cover_input(profile->host_times, (Period){ from_ns, to_ns });
	return true;
}

int64_t profile_selected_from_ns(const Profile *profile)
{
	bool is_cut = profile->slice_from_ns && profile->slice_from_ns <= profile->start_ns;

	return MAX(profile->selection.from_ns, is_cut ? profile->slice_from_ns : INT64_MIN);
}

int64_t profile_covered_ns(const Profile *profile)
{
	/* Some inputs have only instants. */
	return time_set_length_ns(&profile->covered) ?: profile->end_ns - profile->start_ns;
}

const char *profile_module_name(const Profile *profile, ModuleId module)
{
	const char *path = profile_string(profile, profile_module(profile, module)->path);
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

void profile_list_frames(const Profile *profile, StackId stack, GArray *frames)
{
	guint depth = 0;

	for (StackId at = stack; at; at = profile_stack(profile, at).parent)
		depth++;
	g_array_set_size(frames, depth);
	for (StackId at = stack; at; at = profile_stack(profile, at).parent)
		g_array_index(frames, FrameId, --depth) = profile_stack(profile, at).frame;
}
