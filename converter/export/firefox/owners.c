#include "converter/export/firefox/owners.h"

#include "converter/profile/firefox_format.h"
#include "converter/profile/fleet.h"

void firefox_owners_init(FirefoxOwners *owners, const Sequence *sequence)
{
	*owners = (FirefoxOwners){
		.sequence = sequence,
		.pids = g_ptr_array_new_with_free_func(g_free),
		.first_tracks = g_array_new(FALSE, FALSE, sizeof(guint)),
		.pid_uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.tid_uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	interner_init(&owners->processes, sizeof(Thread));
}

void firefox_owners_clear(FirefoxOwners *owners)
{
	interner_clear(&owners->processes);
	g_ptr_array_unref(owners->pids);
	g_array_unref(owners->first_tracks);
	g_hash_table_unref(owners->pid_uses);
	g_hash_table_unref(owners->tid_uses);
}

/*
 * Ids must be unique, so one that comes again after an exec or a new name is "7.1", and one of
 * several hosts is "7@web1". The viewer's URLs give a meaning to other punctuation.
 */
static char *unique_id(const Profile *profile, GHashTable *uses, uint32_t id, StringId host)
{
	char *text = host && profile->fleet.has_several_hosts
	                     ? g_strdup_printf("%u@%s", id, profile_string(profile, host))
	                     : g_strdup_printf("%u", id);

	g_strcanon(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "@", '_');
	guint count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, text));
	char *unique = count ? g_strdup_printf("%s.%u", text, count) : g_strdup(text);

	g_hash_table_insert(uses, text, GUINT_TO_POINTER(count + 1));
	return unique;
}

static void put_name(const Profile *profile, const char *key, const char *name, StringId host,
                     JsonWriter *json)
{
	g_autofree char *shown = fleet_name_on_host(profile, name, host);

	json_put_text(json, key, shown);
}

static void put_names(const Profile *profile, const Track *track, StringId host, JsonWriter *json)
{
	put_name(profile, "name", track->name, host, json);
	if (track->thread.process_name)
		put_name(profile, "processName",
		         profile_string(profile, track->thread.process_name), host, json);
}

static void put_identity(FirefoxOwners *owners, const Track *track, JsonWriter *json)
{
	const Profile *profile = owners->sequence->profile;
	Thread thread = track->thread;
	Thread process = { .pid = thread.pid,
		           .process_name = thread.process_name,
		           .host = thread.host };
	g_autofree char *tid = unique_id(profile, owners->tid_uses, thread.tid, thread.host);
	bool added;
	uint32_t id = interner_add(&owners->processes, &process, &added);

	if (added) {
		guint index = track - tracks_at(&owners->sequence->tracks, 0);

		g_array_append_val(owners->first_tracks, index);
		g_ptr_array_add(owners->pids,
		                unique_id(profile, owners->pid_uses, thread.pid, thread.host));
	}
	const char *pid = owners->pids->pdata[id - 1];
	put_names(profile, track, thread.host, json);
	json_put_text(json, "pid", pid);
	json_put_text(json, "tid", tid);
	json_put_flag(json, "isMainThread", g_str_equal(pid, tid));
}

static void put_label_set(const Profile *profile, LabelSetId set, JsonWriter *json)
{
	json_open_object(json, NULL);
	for (size_t i = 0; i < FLEET_LABEL_COUNT; i++) {
		StringId value = profile_label_value(profile, set, FLEET_LABELS[i]);

		if (value)
			json_put_text(json, FLEET_LABELS[i], profile_string(profile, value));
	}
	json_close_object(json);
}

static void put_labels(const Sequence *sequence, guint first, guint end, JsonWriter *json)
{
	g_auto(Interner) sets;

	interner_init(&sets, sizeof(LabelSetId));
	json_open_list(json, FIREFOX_LABEL_SETS_KEY);
	for (guint i = first; i < end; i++) {
		bool added;

		interner_add(&sets, &sequence_step(sequence, i)->labels, &added);
		if (added)
			put_label_set(sequence->profile, sequence_step(sequence, i)->labels, json);
	}
	json_close_list(json);
	if (sets.count < 2)
		return;
	json_open_list(json, FIREFOX_SAMPLE_LABELS_KEY);
	for (guint i = first; i < end; i++)
		json_put_int(json, NULL,
		             interner_find(&sets, &sequence_step(sequence, i)->labels) - 1);
	json_close_list(json);
}

void firefox_owners_put(FirefoxOwners *owners, const Track *track, guint first, guint end,
                        JsonWriter *json)
{
	const Profile *profile = owners->sequence->profile;

	put_identity(owners, track, json);
	json_open_object(json, FIREFOX_OWN_META_KEY);
	if (track->thread.host && profile->fleet.has_several_hosts) {
		put_names(profile, track, 0, json);
		json_put_int(json, "pid", track->thread.pid);
		json_put_int(json, "tid", track->thread.tid);
	}
	put_labels(owners->sequence, first, end, json);
	json_close_object(json);
}
