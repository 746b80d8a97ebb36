#include "converter/collect/push_labels.h"

#include "common/base/text.h"

/* At four bytes each, this is Pyroscope's default limit for a value. */
enum { MAX_LABEL_CHARACTERS = 512 };

char *push_labels_word(const char *text, const char *prefix)
{
	bool needs_prefix = g_ascii_isdigit(*text) || g_str_has_prefix(text, "__");
	char *word =
		g_strdup_printf("%s%.*s", needs_prefix ? prefix : "", MAX_LABEL_CHARACTERS, text);

	return g_strcanon(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '_');
}

/* Of two labels that end up with one name, the first stays. False if there is no room. */
static bool add_label(GHashTable *labels, const char *key, const char *value)
{
	g_autofree char *name = push_labels_word(key, "label_");
	g_autofree char *text = text_printable(value);

	if (!*name || !*text || g_hash_table_contains(labels, name))
		return true;
	if (g_hash_table_size(labels) == PUSH_MAX_LABELS)
		return false;
	g_hash_table_insert(
		labels, g_steal_pointer(&name),
		g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), MAX_LABEL_CHARACTERS)));
	return true;
}

static void add_own_label(GHashTable *labels, const Profile *profile, LabelSetId set,
                          const char *key, const char *fallback)
{
	StringId given = profile_label_value(profile, set, key);

	add_label(labels, key, given ? profile_string(profile, given) : fallback);
}

/* systemd makes up a name for each login and each systemd-run. Each would begin new series. */
static bool is_passing_unit(const char *key, const char *value)
{
	return g_str_equal(key, "unit") &&
	       g_regex_match_simple("^(session-c?\\d+\\.scope|run-([up]\\d+|r[0-9a-f]{32})[-.].*)$",
	                            value, G_REGEX_RAW, 0);
}

/* In the order in which the agent was given them; `unit` and `container` come last. */
static bool add_sample_labels(GHashTable *labels, const Profile *profile, LabelSetId set)
{
	if (!set)
		return true;
	LabelSet last = profile_label_set(profile, set);
	const char *key = profile_string(profile, last.label.key);
	const char *value = profile_string(profile, last.label.value);

	return add_sample_labels(labels, profile, last.rest) &&
	       (is_passing_unit(key, value) || add_label(labels, key, value));
}

GHashTable *push_labels_new(const Profile *profile, Sample sample, const char *host, bool *has_all)
{
	GHashTable *labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	const char *process =
		profile_string(profile, profile_thread(profile, sample.thread).process_name);

	add_own_label(labels, profile, sample.labels, "service_name",
	              *process ? process : "unknown");
	add_own_label(labels, profile, sample.labels, "host", host);
	add_own_label(labels, profile, sample.labels, "process", process);
	*has_all &= add_sample_labels(labels, profile, sample.labels);
	return labels;
}

GHashTable *push_labels_of_increments(GHashTable *labels)
{
	static const char *const own[] = { "service_name", "host", "process", NULL };
	GHashTable *copy = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(labels), (GCompareFunc)strcmp);
	const char *last = "";

	for (const GList *name = names; name; name = name->next) {
		g_hash_table_insert(copy, name->data, g_hash_table_lookup(labels, name->data));
		last = g_strv_contains(own, name->data) ? last : name->data;
	}
	if (g_hash_table_size(copy) == PUSH_MAX_LABELS)
		g_hash_table_remove(copy, last);
	g_hash_table_insert(copy, "__delta__", "false");
	return copy;
}

char *push_labels_identity(GHashTable *labels)
{
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(labels), (GCompareFunc)strcmp);
	GString *identity = g_string_new(NULL);

	for (const GList *name = names; name; name = name->next)
		g_string_append_printf(identity, "%s=%s\n", (char *)name->data,
		                       (char *)g_hash_table_lookup(labels, name->data));
	return g_string_free(identity, FALSE);
}
