#include "converter/import/chrome/own_samples.h"

#include "converter/import/shared/remarks.h"

void own_samples_init(OwnSamples *samples, JsonReader *json, Profile *profile)
{
	*samples =
		(OwnSamples){ json, profile, .list = g_array_new(FALSE, FALSE, sizeof(OwnSample)) };
	frame_tree_init(&samples->tree);
}

void own_samples_clear(OwnSamples *samples)
{
	frame_tree_clear(&samples->tree);
	g_array_unref(samples->list);
}

static uint32_t add_node(OwnSamples *samples, uint64_t id)
{
	if (!json_has_room(samples->json, samples->tree.ids.count, MAX_TREE_NODES, "frames"))
		return 0;
	return frame_tree_index(&samples->tree, id);
}

/* An ID is a number in one place and a string in another. */
static uint32_t add_named_node(OwnSamples *samples, const char *id)
{
	return add_node(samples, profile_add_string(samples->profile, id));
}

uint32_t own_samples_read_node(OwnSamples *samples)
{
	return add_named_node(samples, json_text(samples->json));
}

static FrameId add_frame(Profile *profile, const char *name)
{
	Function function = { .name = profile_add_string(profile, name ?: UNKNOWN_FRAME_NAME) };

	return profile_add_frame(profile,
	                         (Frame){ .function = profile_add_function(profile, function) });
}

static void define(OwnSamples *samples, uint32_t index, uint32_t parent, FrameId frame)
{
	if (index)
		*frame_tree_node(&samples->tree, index) =
			(TreeNode){ parent, frame, .is_defined = true };
}

void own_samples_read_frames(OwnSamples *samples)
{
	JsonReader *json = samples->json;

	json_for_each_key (json, id) {
		uint32_t index = add_named_node(samples, id), parent = 0;
		FrameId frame = 0;

		json_for_each_key (json, key) {
			if (g_str_equal(key, "name"))
				frame = add_frame(samples->profile, json_text(json));
			else if (g_str_equal(key, "parent"))
				parent = own_samples_read_node(samples);
		}
		if (json_check(json, NULL))
			define(samples, index, parent, frame ?: add_frame(samples->profile, NULL));
	}
}

/* The root comes first. These nodes' IDs are above those of all strings. */
uint32_t own_samples_read_stack(OwnSamples *samples)
{
	uint32_t index = 0;

	json_for_each_item (samples->json) {
		FrameId frame = add_frame(samples->profile, json_text(samples->json));
		uint32_t parent = index;

		index = add_node(samples, (uint64_t)frame << 32 | parent);
		define(samples, index, parent, frame);
	}
	return index;
}

void own_samples_add(OwnSamples *samples, OwnSample sample)
{
	if (json_has_room(samples->json, samples->list->len, MAX_TREE_SAMPLES, "samples"))
		g_array_append_val(samples->list, sample);
}

/* Counters such as cycles and cache misses must not add up. */
static MetricId metric_of(Profile *profile, StringId counter, GHashTable *known)
{
	const char *name = profile_string(profile, counter);
	void *found;

	if (g_hash_table_lookup_extended(known, GUINT_TO_POINTER(counter), NULL, &found))
		return GPOINTER_TO_UINT(found);
	MetricId metric = counter ? profile_declare_metric(profile, name, "count", METRIC_PLAIN)
	                          : profile_add_standard_metric(profile, METRIC_SAMPLES);

	g_hash_table_insert(known, GUINT_TO_POINTER(counter), GUINT_TO_POINTER(metric));
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = metric;
	return metric;
}

bool own_samples_observe(OwnSamples *samples, const ThreadId *threads, const Input *input,
                         GError **error)
{
	Profile *profile = samples->profile;
	const OwnSample *all = (const OwnSample *)samples->list->data;
	g_autoptr(GHashTable) metrics = g_hash_table_new(NULL, NULL);
	int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
	uint64_t unplaced = 0;

	if (!samples->list->len)
		return true;
	if (!frame_tree_link(&samples->tree, input, error))
		return false;
	frame_tree_add_stacks(&samples->tree, profile);
	for (guint i = 0; i < samples->list->len; i++) {
		first_ns = MIN(first_ns, all[i].time_ns);
		last_ns = MAX(last_ns, all[i].time_ns);
	}
	int64_t shift_ns = MAX(1 - first_ns, 0);

	profile_cover(profile, first_ns + shift_ns, last_ns + shift_ns);
	for (guint i = 0; i < samples->list->len; i++) {
		const TreeNode *node = frame_tree_node(&samples->tree, all[i].node);
		MetricValue value = { metric_of(profile, all[i].counter, metrics), all[i].weight };

		if (all[i].node && !node->is_defined)
			unplaced++;
		else if (value.metric != NO_METRIC)
			profile_observe(profile, &(Observation){ { node->stack,
			                                           .thread = threads[all[i].task] },
			                                         all[i].time_ns + shift_ns,
			                                         &value,
			                                         .value_count = 1 });
	}
	remark_damage(profile, input, "samples that are not in stackFrames, left out", unplaced);
	return true;
}
