#include "converter/commands/info/members.h"

#include "common/base/clock.h"
#include "converter/profile/fleet.h"

static const char *const HOST_KEYS[] = { HOST_LABEL, NULL };
static const char *const SERVICE_KEYS[] = { SERVICE_LABEL, UNIT_LABEL, CONTAINER_LABEL, NULL };

typedef struct {
	uint32_t key; /* its place among the keys */
	StringId name;
} MemberKey;

typedef struct {
	const Profile *profile;
	const char *const *keys;
	Interner ids;
	GArray *members;
} Roll;

bool info_key_names_members(const char *key)
{
	return g_strv_contains(HOST_KEYS, key) || g_strv_contains(SERVICE_KEYS, key);
}

static void member_clear(void *member)
{
	g_clear_pointer(&((Member *)member)->hosts, g_ptr_array_unref);
}

static Member *add_member(Roll *roll, MemberKey key)
{
	bool is_new;
	uint32_t id = interner_add(&roll->ids, &key, &is_new);
	Member member = { roll->keys[key.key], .name = profile_string(roll->profile, key.name) };

	if (is_new)
		g_array_append_val(roll->members, member);
	return &g_array_index(roll->members, Member, id - 1);
}

static void add_label_set(Roll *roll, LabelSetId set, int64_t value)
{
	const Profile *profile = roll->profile;
	StringId host = profile_label_value(profile, set, HOST_LABEL);

	for (uint32_t key = 0; roll->keys[key]; key++) {
		StringId name = profile_label_value(profile, set, roll->keys[key]);

		if (!name)
			continue;
		Member *member = add_member(roll, (MemberKey){ key, name });

		member->value = add_saturating(member->value, value);
		if (roll->keys == HOST_KEYS)
			continue;
		member->hosts = member->hosts ?: g_ptr_array_new();
		if (host)
			g_ptr_array_add(member->hosts, (char *)profile_string(profile, host));
	}
}

static void add_samples(Roll *roll)
{
	const Profile *profile = roll->profile;
	g_autofree int64_t *values = g_new0(int64_t, profile->label_sets.count + 1);
	g_autofree bool *is_used = g_new0(bool, profile->label_sets.count + 1);

	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		LabelSetId set = profile_sample(profile, sample).labels;

		is_used[set] = true;
		values[set] = add_saturating(
			values[set], profile_value(profile, sample, profile->default_metric));
	}
	for (LabelSetId set = 1; set <= profile->label_sets.count; set++)
		if (is_used[set])
			add_label_set(roll, set, values[set]);
}

static void add_sampled_times(Roll *roll)
{
	const GArray *times = roll->profile->fleet.label_times;

	for (LabelSetId set = 1; set < times->len; set++)
		for (uint32_t key = 0; roll->keys[key]; key++) {
			MemberKey wanted = { key, profile_label_value(roll->profile, set,
				                                      roll->keys[key]) };

			if (interner_find(&roll->ids, &wanted))
				period_widen(&add_member(roll, wanted)->presence,
				             g_array_index(times, Period, set));
		}
}

static void add_recorded_hosts(Roll *roll)
{
	const Fleet *fleet = &roll->profile->fleet;

	for (StringId host = 1; host < fleet->host_times->len; host++) {
		Period recorded = g_array_index(fleet->host_times, Period, host);
		MemberKey key = { 0, host };

		if (recorded.to_ns && (!fleet->is_chosen || interner_find(&roll->ids, &key)))
			period_widen(&add_member(roll, key)->presence, recorded);
	}
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* They are interned, so the same name is the same pointer. */
static void sort_without_repeats(GPtrArray *names)
{
	guint count = 0;

	g_ptr_array_sort(names, compare_texts);
	for (guint i = 0; i < names->len; i++)
		if (!count || names->pdata[i] != names->pdata[count - 1])
			names->pdata[count++] = names->pdata[i];
	g_ptr_array_set_size(names, (int)count);
}

static int compare_members(const void *left, const void *right)
{
	const Member *a = left, *b = right;

	return (a->value < b->value) - (a->value > b->value) ?: strcmp(a->name, b->name) ?: strcmp(a->key, b->key);
}

static GArray *list_members(const Profile *profile, const char *const *keys)
{
	Roll roll = { profile, keys, .members = g_array_new(FALSE, FALSE, sizeof(Member)) };

	g_array_set_clear_func(roll.members, member_clear);
	interner_init(&roll.ids, sizeof(MemberKey));
	add_samples(&roll);
	add_sampled_times(&roll);
	if (keys == HOST_KEYS)
		add_recorded_hosts(&roll);
	interner_clear(&roll.ids);
	g_array_sort(roll.members, compare_members);
	return roll.members;
}

GArray *info_list_hosts(const Profile *profile)
{
	return list_members(profile, HOST_KEYS);
}

GArray *info_list_services(const Profile *profile)
{
	GArray *services = list_members(profile, SERVICE_KEYS);

	for (guint i = 0; i < services->len; i++)
		sort_without_repeats(g_array_index(services, Member, i).hosts);
	return services;
}
