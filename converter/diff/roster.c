#include "converter/diff/roster.h"

#include <math.h>

#include "converter/profile/fleet.h"

/* So many pairs are enough, however many hosts the larger side has besides. */
enum { AMPLE_PAIRS = 8 };
/* Pairs must keep this share of what the samples tell. Hosts that only linger a moment do not. */
#define LEAST_OVERLAP 0.25
/* Hosts whose times agree so well are taken as measured. */
#define SAME_WEIGHT 0.02

static const HostTime *find_time(const Profile *profile, const char *name)
{
	void *id = g_hash_table_lookup(profile->string_ids, name);
	const HostTime *time =
		id || !*name ? g_hash_table_lookup(profile->host_times->hosts, id) : NULL;

	return time && time->sightings ? time : NULL;
}

/* Gives how many the profile has. */
static size_t add_names(GHashTable *names, const Profile *profile)
{
	GHashTableIter hosts;
	void *time;
	size_t count = 0;

	g_hash_table_iter_init(&hosts, profile->host_times->hosts);
	while (g_hash_table_iter_next(&hosts, NULL, &time)) {
		if (!((HostTime *)time)->sightings)
			continue;
		g_hash_table_add(names, (char *)profile_string(profile, ((HostTime *)time)->host));
		count++;
	}
	return count;
}

static Host make_host(const char *name, const Profile *before, const Profile *after,
                      bool is_in_fleet)
{
	const HostTime *times[] = { find_time(before, name), find_time(after, name) };
	Host host = { .name = name };

	for (Side side = BEFORE; side < SIDE_COUNT; side++) {
		if (!times[side])
			continue;
		host.exposures[EXPOSURE_TIME].of[side] =
			(double)host_time_length_ns(times[side], times[!side], is_in_fleet);
		host.exposures[EXPOSURE_RUNS].of[side] = times[side]->whole_runs;
		host.exposures[EXPOSURE_PRESENCE].of[side] = 1;
	}
	return host;
}

/* How much a comparison of two such exposures tells: Mantel and Haenszel's weight. */
static double overlap_of(Pair exposure)
{
	return pair_sum(exposure) > 0 ? pair_product(exposure) / pair_sum(exposure) : 0;
}

static double add_up_overlaps(const Roster *roster, Exposure exposure)
{
	double sum = 0;

	for (guint i = 0; i < roster->hosts->len; i++)
		sum += overlap_of(roster_host(roster, i)->exposures[exposure]);
	return sum;
}

static bool is_on_both_sides(const Host *host)
{
	return pair_product(host->exposures[EXPOSURE_PRESENCE]) > 0;
}

static bool has_enough_pairs(const Roster *roster)
{
	Pair counts = roster_exposure(roster, EXPOSURE_PRESENCE);
	double pairs = pair_sum(counts) - roster->hosts->len;
	double rivals = (pairs >= AMPLE_PAIRS ? fmin : fmax)(counts.of[BEFORE], counts.of[AFTER]);

	return pairs >= 2 && 2 * pairs >= rivals &&
	       add_up_overlaps(roster, EXPOSURE_TIME) >=
	               LEAST_OVERLAP * overlap_of(roster_exposure(roster, EXPOSURE_TIME));
}

/* Sets the entries of `programs` that are unset, by host, to the process name that costs most. */
static void find_main_programs(const Roster *roster, const Profile *profile, const char **programs)
{
	g_autofree uint32_t *hosts = roster_index_labels(roster, profile);
	g_autofree double *highest = g_new0(double, roster->hosts->len);
	g_autoptr(GArray) costs = g_array_new(FALSE, TRUE, sizeof(double));
	g_auto(Interner) keys;

	interner_init(&keys, 2 * sizeof(uint32_t));
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Sample sample = profile_sample(profile, id);
		uint32_t host = hosts[sample.labels];
		StringId name = profile_thread(profile, sample.thread).process_name;

		if (host == NO_HOST || (programs[host] && highest[host] == 0))
			continue;
		uint32_t key = interner_add(&keys, (uint32_t[]){ host + 1, name }, NULL);

		g_array_set_size(costs, keys.count + 1);
		double *cost = &g_array_index(costs, double, key);

		*cost += (double)profile_value(profile, id, profile->default_metric);
		if (*cost > highest[host]) {
			highest[host] = *cost;
			programs[host] = profile_string(profile, name);
		}
	}
}

static void sort_into_kinds(Roster *roster, const Profile *before, const Profile *after)
{
	g_autofree const char **programs = g_new0(const char *, roster->hosts->len);
	g_autoptr(GHashTable) kinds = g_hash_table_new(g_str_hash, g_str_equal);

	find_main_programs(roster, before, programs);
	find_main_programs(roster, after, programs);
	for (guint i = 0; i < roster->hosts->len; i++) {
		char *program = (char *)programs[i] ?: "";

		if (!g_hash_table_contains(kinds, program))
			g_hash_table_insert(kinds, program, GUINT_TO_POINTER(i));
		g_array_index(roster->hosts, Host, i).kind =
			GPOINTER_TO_UINT(g_hash_table_lookup(kinds, program));
	}
}

Roster *roster_new(const Profile *before, const Profile *after)
{
	Roster *roster = g_new0(Roster, 1);

	roster->hosts = g_array_new(FALSE, FALSE, sizeof(Host));
	roster->indices = g_hash_table_new(g_str_hash, g_str_equal);
	roster->has_repeats =
		add_names(roster->indices, before) * add_names(roster->indices, after) > 1;
	g_autoptr(GList) names =
		g_list_sort(g_hash_table_get_keys(roster->indices), (GCompareFunc)g_strcmp0);
	for (const GList *name = names; name; name = name->next) {
		Host host = make_host(name->data, before, after, roster->has_repeats);

		g_array_append_val(roster->hosts, host);
		g_hash_table_insert(roster->indices, name->data,
		                    GUINT_TO_POINTER(roster->hosts->len));
	}
	roster->is_paired = has_enough_pairs(roster);
	for (guint i = 0; roster->is_paired && i < roster->hosts->len; i++)
		g_array_index(roster->hosts, Host, i).is_left_out =
			!is_on_both_sides(roster_host(roster, i));
	if (roster->has_repeats)
		sort_into_kinds(roster, before, after);
	return roster;
}

void roster_free(Roster *roster)
{
	if (!roster)
		return;
	g_array_unref(roster->hosts);
	g_hash_table_unref(roster->indices);
	g_free(roster);
}

Pair roster_exposure(const Roster *roster, Exposure exposure)
{
	Pair sum = { 0 };

	for (guint i = 0; i < roster->hosts->len; i++)
		if (!roster_host(roster, i)->is_left_out)
			pair_add(&sum, roster_host(roster, i)->exposures[exposure]);
	return sum;
}

uint32_t *roster_index_labels(const Roster *roster, const Profile *profile)
{
	uint32_t *indices = g_new(uint32_t, profile->label_sets.count + 1);

	for (LabelSetId set = 0; set <= profile->label_sets.count; set++) {
		const char *name =
			profile_string(profile, profile_label_value(profile, set, HOST_LABEL));

		indices[set] = GPOINTER_TO_UINT(g_hash_table_lookup(roster->indices, name)) - 1;
	}
	return indices;
}

Pair *roster_weigh(const Roster *roster, Exposure exposure)
{
	Pair all = roster_exposure(roster, exposure), *weights = g_new0(Pair, roster->hosts->len);
	double overlap = add_up_overlaps(roster, exposure);
	bool is_uneven = false;

	for (guint i = 0; roster->is_paired && i < roster->hosts->len; i++) {
		Pair own = roster_host(roster, i)->exposures[exposure];

		for (Side side = BEFORE; side < SIDE_COUNT && overlap_of(own) > 0; side++) {
			weights[i].of[side] =
				overlap_of(own) / overlap * all.of[side] / own.of[side];
			is_uneven |= fabs(weights[i].of[side] - 1) > SAME_WEIGHT;
		}
	}
	for (guint i = 0; !is_uneven && i < roster->hosts->len; i++)
		for (Side side = BEFORE; side < SIDE_COUNT; side++)
			weights[i].of[side] = host_is_compared(roster_host(roster, i), side);
	return weights;
}

void roster_describe(const Roster *roster, Difference *difference)
{
	DifferenceSide *sides[] = { &difference->before, &difference->after };
	g_autoptr(GStrvBuilder) left_out = g_strv_builder_new();

	for (guint i = 0; i < roster->hosts->len; i++) {
		const Host *host = roster_host(roster, i);

		if (host->is_left_out)
			g_strv_builder_add(left_out, host->name);
		for (Side side = BEFORE; side < SIDE_COUNT; side++)
			sides[side]->hosts += host->exposures[EXPOSURE_PRESENCE].of[side] > 0;
	}
	difference->left_out_hosts = g_strv_builder_end(left_out);
	difference->uses_hosts = roster->has_repeats;
	if (roster->is_paired)
		difference->paired_hosts =
			roster->hosts->len - g_strv_length(difference->left_out_hosts);
}
