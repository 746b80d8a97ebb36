/*
 * The labels that the page can pick and group by. Past the limits, a key's lightest values become
 * [other]. So a value that is listed has all of its samples, and a sample that has a key keeps it.
 */
#include <string.h>

#include "converter/export/html/parts.h"
#include "converter/profile/fleet.h"
#include "converter/profile/label_quota.h"

enum { MOST_KEYS = 256, BYTES_PER_VALUE = 100 };

typedef struct {
	Label label; /* a key alone has the value 0 */
	int64_t weight;
	uint32_t id;
} Use;

/* A key's share of the limits. */
typedef struct {
	uint32_t number; /* from 1; 0 if the key is left out */
	uint32_t values;
	size_t bytes;
} Room;

/* A new array by LabelSetId: the weight of the samples that have the set, or one that extends it.
 */
static int64_t *weigh_sets(const ReportSource *source)
{
	const Profile *profile = source->profile;
	int64_t *weights = g_new0(int64_t, profile->label_sets.count + 1);

	for (SampleId sample = 1; sample <= profile->samples.count; sample++)
		weights[profile_sample(profile, sample).labels] += source->weights[sample];
	for (LabelSetId set = profile->label_sets.count; set; set--)
		weights[profile_label_set(profile, set).rest] += weights[set];
	return weights;
}

/* In the order of the samples, which a slice shares with its originals; each after its rest. */
static GArray *list_sets(const Profile *profile)
{
	GArray *sets = g_array_new(FALSE, FALSE, sizeof(LabelSetId));
	g_autofree bool *is_listed = g_new0(bool, profile->label_sets.count + 1);

	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		guint place = sets->len;

		for (LabelSetId set = profile_sample(profile, sample).labels;
		     set && !is_listed[set]; set = profile_label_set(profile, set).rest) {
			is_listed[set] = true;
			g_array_insert_val(sets, place, set);
		}
	}
	return sets;
}

static void add_use(Interner *labels, GArray *uses, Label label, int64_t weight)
{
	bool added;
	uint32_t id = interner_add(labels, &label, &added);

	if (added)
		g_array_append_vals(uses, &(Use){ label, 0, id }, 1);
	g_array_index(uses, Use, id - 1).weight += weight;
}

/* A key comes before its values. */
static int compare_uses(const void *left, const void *right)
{
	const Use *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight) ?: (int)(a->id - b->id);
}

static uint32_t list_value(ReportLabels *labels, uint32_t key_number, const char *text)
{
	return interner_add(&labels->values, &(ReportLabelValue){ text, key_number - 1 }, NULL);
}

static uint32_t list_key(ReportLabels *labels, const char *name, uint32_t most)
{
	if (labels->keys->len == most) {
		labels->lacks_keys = true;
		return 0;
	}
	g_array_append_vals(labels->keys, &(ReportLabelKey){ .name = name }, 1);
	return labels->keys->len;
}

/* A new array, by the id in `known`, of the id in `labels->values`, or 0. */
static uint32_t *choose_values(ReportLabels *labels, const ReportSource *source,
                               const Interner *known, GArray *uses, uint32_t most)
{
	Names *names = source->tree->names;
	const char *other = names_add(names, OTHER_LABEL_VALUE);
	g_autofree Room *rooms = g_new0(Room, known->count + 1);
	uint32_t *value_ids = g_new0(uint32_t, known->count + 1);

	g_array_sort(uses, compare_uses);
	for (guint i = 0; i < uses->len; i++) {
		Use use = g_array_index(uses, Use, i);
		Room *room = &rooms[interner_find(known, &(Label){ use.label.key, 0 })];
		const char *text =
			profile_string(source->profile, use.label.value ?: use.label.key);

		if (!use.label.value)
			room->number = list_key(labels, text, MIN(most, MOST_KEYS));
		if (!use.label.value || !room->number)
			continue;
		bool was_cut = g_str_equal(text, OTHER_LABEL_VALUE);
		bool fits = room->values < most && room->bytes < (size_t)most * BYTES_PER_VALUE;

		g_array_index(labels->keys, ReportLabelKey, room->number - 1).was_cut |= was_cut;
		room->values += !was_cut;
		room->bytes += strnlen(text, REPORT_MAX_TEXT_BYTES);
		value_ids[use.id] =
			list_value(labels, room->number, fits ? names_add(names, text) : other);
	}
	return value_ids;
}

/* A report is passed around, so it has a program's own label only if the user names it. */
static bool may_be_shared(const ReportSource *source, StringId key)
{
	Grouping grouping = source->options->grouping;

	return fleet_key_is_public(source->profile, key) ||
	       (grouping.kind == GROUP_LABEL &&
	        g_str_equal(grouping.label, profile_string(source->profile, key)));
}

ReportLabels report_labels_choose(const ReportSource *source, const ReportLimits *limits)
{
	const Profile *profile = source->profile;
	g_autofree int64_t *weights = weigh_sets(source);
	g_autoptr(GArray) used = list_sets(profile);
	g_autoptr(GArray) uses = g_array_new(FALSE, FALSE, sizeof(Use));
	g_auto(Interner) known;
	ReportLabels labels = {
		.keys = g_array_new(FALSE, FALSE, sizeof(ReportLabelKey)),
		.set_ids = g_new0(uint32_t, profile->label_sets.count + 1),
	};

	interner_init(&known, sizeof(Label));
	interner_init(&labels.values, sizeof(ReportLabelValue));
	interner_init(&labels.sets, 2 * sizeof(uint32_t));
	for (guint i = 0; i < used->len; i++) {
		LabelSetId id = g_array_index(used, LabelSetId, i);
		Label label = profile_label_set(profile, id).label;

		if (!weights[id] || !label.key || !label.value)
			continue;
		if (!may_be_shared(source, label.key)) {
			labels.withheld = labels.withheld ?: profile_string(profile, label.key);
		} else {
			add_use(&known, uses, (Label){ label.key, 0 }, weights[id]);
			add_use(&known, uses, label, weights[id]);
		}
	}
	g_autofree uint32_t *value_ids =
		choose_values(&labels, source, &known, uses, limits->label_values);
	for (guint i = 0; i < used->len; i++) {
		LabelSetId id = g_array_index(used, LabelSetId, i);
		LabelSet set = profile_label_set(profile, id);
		const uint32_t link[] = { labels.set_ids[set.rest],
			                  value_ids[interner_find(&known, &set.label)] };

		labels.set_ids[id] =
			weights[id] && link[1] ? interner_add(&labels.sets, link, NULL) : link[0];
	}
	return labels;
}

void report_labels_clear(ReportLabels *labels)
{
	g_array_unref(labels->keys);
	interner_clear(&labels->values);
	interner_clear(&labels->sets);
	g_free(labels->set_ids);
}

static const char *name_grouping(Grouping grouping)
{
	switch (grouping.kind) {
	case GROUP_NONE:
		return "";
	case GROUP_THREAD:
		return "thread";
	case GROUP_LABEL:
		return grouping.label;
	default:
		return "process";
	}
}

void report_write_labels(ReportWriter *writer, const ReportSource *source,
                         const ReportLabels *labels)
{
	report_put_text(writer, "grouping", name_grouping(source->options->grouping));
	json_put_flag(writer->json, "isGroupedByLabel",
	              source->options->grouping.kind == GROUP_LABEL);
	json_open_list(writer->json, "labelKeys");
	for (guint i = 0; i < labels->keys->len; i++) {
		ReportLabelKey key = g_array_index(labels->keys, ReportLabelKey, i);

		json_open_object(writer->json, NULL);
		report_put_text(writer, "name", key.name);
		json_put_flag(writer->json, "wasCut", key.was_cut);
		json_close_object(writer->json);
	}
	json_close_list(writer->json);
	json_open_list(writer->json, "labelValues");
	for (uint32_t id = 1; id <= labels->values.count; id++) {
		const ReportLabelValue *value = interner_key(&labels->values, id);

		report_put_text(writer, NULL, value->text);
		report_add_number(writer, value->key);
	}
	json_close_list(writer->json);
	json_put_double(writer->json, "labelSetCount", labels->sets.count + 1);
	report_add_pairs(writer, &labels->sets, 0);
}
