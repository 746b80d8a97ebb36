#include "converter/import/listing/maps.h"

#include "common/base/error.h"
#include "common/base/units.h"

typedef struct {
	char *name;
	Printings *printings;
	bool has_stacks;
} Map;

struct Maps {
	Profile *profile;
	const char *input;
	bool is_positional;
	GPtrArray *all; /* of Map, in the order of the listing */
	GHashTable *by_name;
	ListedStack *stack;
	uint64_t kept;
	char *left_out; /* why the last map was; or NULL */
};

static void map_free(void *pointer)
{
	Map *map = pointer;

	printings_free(map->printings);
	g_free(map->name);
	g_free(map);
}

Maps *maps_new(Profile *profile, const char *input, bool is_positional)
{
	Maps *maps = g_new(Maps, 1);

	*maps = (Maps){ profile,
		        input,
		        is_positional,
		        g_ptr_array_new_with_free_func(map_free),
		        g_hash_table_new(g_str_hash, g_str_equal),
		        .stack = listed_stack_new(profile) };
	return maps;
}

void maps_free(Maps *maps)
{
	if (!maps)
		return;
	g_hash_table_unref(maps->by_name);
	g_ptr_array_unref(maps->all);
	listed_stack_free(maps->stack);
	g_free(maps->left_out);
	g_free(maps);
}

bool maps_add(Maps *maps, const char *name, const PrintedEntry *entry)
{
	Map *map = g_hash_table_lookup(maps->by_name, name);

	if (!map) {
		if (maps->all->len >= MAX_MAPS ||
		    (maps->profile->metrics->len >= MAX_MAPS &&
		     profile_find_metric(maps->profile, name) == NO_METRIC))
			return false;
		map = g_new(Map, 1);
		*map = (Map){ g_strdup(name), printings_new(), false };
		g_ptr_array_add(maps->all, map);
		g_hash_table_insert(maps->by_name, map->name, map);
	}
	map->has_stacks = map->has_stacks || key_has_stack(entry->key);
	printings_add(map->printings, entry);
	return true;
}

static void note_printings(const Maps *maps, const char *metric, const Settled *settled)
{
	g_autofree char *note = g_strdup_printf(
		"%s lists the stacks of '%s' %s times, %s", maps->input, metric,
		format_count(settled->printings).text,
		settled->is_running ? "with values that never fall, so only the last counts"
				    : "with values that start anew, so they are added up");

	if (settled->printings > 1)
		quality_add_note(&maps->profile->quality, note);
}

static MetricId observe_map(Maps *maps, const Map *map)
{
	Profile *profile = maps->profile;
	Settled settled = printings_settle(map->printings);
	g_autoptr(GArray) entries = settled.entries;
	const SettledEntry *first = (SettledEntry *)entries->data, *end = first + entries->len;
	bool is_plain = g_str_equal(map->name, PLAIN_MAP_NAME);
	MetricId metric = is_plain ? profile_add_standard_metric(profile, METRIC_SAMPLES)
	                           : profile_add_metric(profile, map->name, "count");
	KernelFields kernel = { 0 };

	for (const SettledEntry *entry = first; maps->is_positional && entry < end; entry++)
		key_find_kernel_fields(entry->key, &kernel);
	for (const SettledEntry *entry = first; entry < end; entry++) {
		if (!maps->is_positional) {
			kernel = (KernelFields){ 0 };
			key_find_kernel_fields(entry->key, &kernel);
		}
		Sample sample = key_to_sample(entry->key, &kernel, maps->stack, profile);

		if (entry->has_overflowed)
			profile_mark_overflow(profile, metric);
		profile_observe(profile,
		                &(Observation){ sample,
		                                .values = &(MetricValue){ metric, entry->value },
		                                .value_count = 1 });
	}
	maps->kept += entries->len;
	note_printings(maps, profile_metric_name(profile, metric), &settled);
	return metric;
}

/* avg(), min() and max() are printed as counts are, so there is only the name to go by. */
static bool leave_out_unless_sums(Maps *maps, const Map *map)
{
	if (!g_regex_match_simple("[@_.](avg|average|mean|min|max)(_\\w*)?$", map->name,
	                          G_REGEX_CASELESS | G_REGEX_RAW, 0))
		return false;
	g_free(maps->left_out);
	maps->left_out = g_strdup_printf(
		"%s: %s is left out, since averages, minima and maxima cannot be added up; use "
		"count(), sum() or stats(), or rename the map if it does hold sums",
		maps->input, map->name);
	quality_add_note(&maps->profile->quality, maps->left_out);
	return true;
}

bool maps_check_none_left_out(const Maps *maps, GError **error)
{
	return !maps->left_out || fail(error, ERROR_UNSUPPORTED, "%s", maps->left_out);
}

uint64_t maps_finish(Maps *maps)
{
	Profile *profile = maps->profile;
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned count = 0;

	for (guint i = 0; i < maps->all->len; i++) {
		const Map *map = maps->all->pdata[i];

		if (!map->has_stacks || leave_out_unless_sums(maps, map))
			continue;
		MetricId metric = observe_map(maps, map);

		if (profile->default_metric == NO_METRIC)
			profile->default_metric = metric;
		g_string_append_printf(names, "%s%s", count++ ? ", " : "",
		                       profile_metric_name(profile, metric));
	}
	g_autofree char *note = g_strdup_printf(
		"%s has several lists of stacks, which are not added up; --metric takes %s",
		maps->input, names->str);

	if (count > 1)
		quality_add_first_note(&profile->quality, note);
	g_hash_table_remove_all(maps->by_name);
	g_ptr_array_set_size(maps->all, 0);
	return maps->kept;
}
