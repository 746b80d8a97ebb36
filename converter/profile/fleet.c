#include "converter/profile/fleet.h"

#include "converter/profile/wait_state.h"

#include "common/base/units.h"

enum { MOST_HOSTS_NAMED = 3 };

const char *const FLEET_LABELS[FLEET_LABEL_COUNT] = { HOST_LABEL, UNIT_LABEL, CONTAINER_LABEL };

void fleet_add_agents_key(Profile *profile, const char *key)
{
	g_hash_table_add(profile->fleet.agents_keys,
	                 GUINT_TO_POINTER(profile_add_string(profile, key)));
}

bool fleet_key_is_public(const Profile *profile, StringId key)
{
	static const char *const own[] = { HOST_LABEL,  SERVICE_LABEL, UNIT_LABEL, CONTAINER_LABEL,
		                           STATE_LABEL, TASK_LABEL,    NULL };

	return g_hash_table_contains(profile->fleet.agents_keys, GUINT_TO_POINTER(key)) ||
	       g_strv_contains(own, profile_string(profile, key));
}

void fleet_add_fact(Profile *profile, StringId host, const char *name, const char *value)
{
	Fleet *fleet = &profile->fleet;

	if (!fleet->is_chosen)
		quality_add_fact(&profile->quality, name, value);
	else if (g_hash_table_add(fleet->known_facts,
	                          g_strdup_printf("%u %s %s", host, name, value)))
		g_array_append_vals(fleet->facts, &(HostFact){ host, name, g_strdup(value) }, 1);
}

void fleet_add_note(Profile *profile, StringId host, const char *text)
{
	quality_add_note(&profile->quality, text);
	if (host &&
	    g_ptr_array_find_with_equal_func(profile->quality.notes, text, g_str_equal, NULL))
		interner_add(&profile->fleet.noted,
		             &(HostNote){ profile_add_string(profile, text), host }, NULL);
}

Interner fleet_sampled_processes(const Profile *profile)
{
	Interner sampled;

	interner_init(&sampled, sizeof(ResidentKey));
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Thread thread = profile_thread(profile, profile_sample(profile, id).thread);

		interner_add(&sampled, &(ResidentKey){ thread.host, thread.pid, 0 }, NULL);
	}
	return sampled;
}

static bool has_several_hosts(const Profile *profile)
{
	Thread first = { 0 };

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Thread thread = profile_thread(profile, profile_sample(profile, id).thread);

		if (!first.host && !first.pid)
			first = thread;
		else if ((thread.host || thread.pid) && thread.host != first.host)
			return true;
	}
	return false;
}

GHashTable *fleet_sampled_hosts(const Profile *profile)
{
	GHashTable *hosts = g_hash_table_new(NULL, NULL);

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Thread thread = profile_thread(profile, profile_sample(profile, id).thread);

		g_hash_table_add(hosts, GUINT_TO_POINTER(thread.host));
	}
	return hosts;
}

void fleet_add_mentioned_hosts(const Profile *profile, GHashTable *hosts)
{
	const GArray *gaps = profile->quality.gaps;
	const Interner *noted = &profile->fleet.noted;

	for (guint i = 0; i < gaps->len; i++)
		g_hash_table_add(hosts, GUINT_TO_POINTER(g_array_index(gaps, Gap, i).host));
	for (uint32_t id = 1; id <= noted->count; id++)
		g_hash_table_add(
			hosts, GUINT_TO_POINTER(((const HostNote *)interner_key(noted, id))->host));
}

static void add_facts_of(Profile *profile, GHashTable *hosts)
{
	for (guint i = 0; i < profile->fleet.facts->len; i++) {
		HostFact fact = g_array_index(profile->fleet.facts, HostFact, i);

		if (g_hash_table_contains(hosts, GUINT_TO_POINTER(fact.host)))
			quality_add_fact(&profile->quality, fact.name, fact.value);
	}
}

static char *put_hosts_before(const char *hosts, char *taken)
{
	g_autofree char *text = taken;

	return g_strdup_printf("on %s: %s", hosts, text);
}

static void name_hosts_of_note(Profile *profile, guint index)
{
	const Interner *all = &profile->fleet.noted;
	void **note = &profile->quality.notes->pdata[index];
	StringId text = profile_add_string(profile, *note);
	g_autoptr(GString) hosts = g_string_new(NULL);
	uint64_t count = 0;

	for (uint32_t id = 1; id <= all->count; id++) {
		const HostNote *noted = interner_key(all, id);

		if (noted->note == text && ++count <= MOST_HOSTS_NAMED)
			g_string_append_printf(hosts, "%s%s", count > 1 ? ", " : "",
			                       profile_string(profile, noted->host));
	}
	if (count > MOST_HOSTS_NAMED)
		g_string_append_printf(hosts, " and %s more",
		                       format_count(count - MOST_HOSTS_NAMED).text);
	if (count)
		*note = put_hosts_before(hosts->str, *note);
}

void fleet_settle(Profile *profile)
{
	GArray *gaps = profile->quality.gaps;
	g_autoptr(GHashTable) hosts = fleet_sampled_hosts(profile);

	add_facts_of(profile, hosts);
	profile->fleet.has_several_hosts = has_several_hosts(profile);
	/* A host with no samples can still have a note that says why, or a gap. */
	fleet_add_mentioned_hosts(profile, hosts);
	g_hash_table_remove(hosts, NULL);
	if (!profile->fleet.has_several_hosts && g_hash_table_size(hosts) <= 1)
		return;
	for (guint i = 0; i < profile->quality.notes->len; i++)
		name_hosts_of_note(profile, i);
	for (guint i = 0; i < gaps->len; i++) {
		Gap *gap = &g_array_index(gaps, Gap, i);

		if (gap->host)
			gap->description = put_hosts_before(profile_string(profile, gap->host),
			                                    gap->description);
	}
}

char *fleet_name_on_host(const Profile *profile, const char *name, StringId host)
{
	if (!host || !profile->fleet.has_several_hosts)
		return g_strdup(name);
	return g_strdup_printf("%s on %s", name, profile_string(profile, host));
}
