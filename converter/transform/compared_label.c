#include "converter/transform/compared_label.h"

#include "common/base/error.h"
#include "common/base/units.h"

enum { MOST_CHOICES = 20 };

static char *join_choices(GHashTable *choices)
{
	g_autoptr(GList) sorted =
		g_list_sort(g_hash_table_get_keys(choices), (GCompareFunc)g_strcmp0);
	GString *text = g_string_new(NULL);
	const GList *next = sorted;

	for (int i = 0; next && i < MOST_CHOICES; i++, next = next->next)
		g_string_append_printf(text, "%s%s", i ? ", " : "", (const char *)next->data);
	if (next)
		g_string_append_printf(
			text, " and %s more",
			format_count(g_hash_table_size(choices) - MOST_CHOICES).text);
	return g_string_free(text, FALSE);
}

bool compared_label_check(const Profile *profile, const char *label, GError **error)
{
	g_auto(GStrv) wanted = g_strsplit(label, "=", 2);
	g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);

	for (LabelSetId id = 1; id <= profile->label_sets.count; id++) {
		Label own = profile_label_set(profile, id).label;

		g_hash_table_add(keys, (char *)profile_string(profile, own.key));
		if (g_str_equal(profile_string(profile, own.key), wanted[0]))
			g_hash_table_add(values, (char *)profile_string(profile, own.value));
	}
	if (g_hash_table_contains(values, wanted[1]))
		return true;
	g_autofree char *choices = join_choices(g_hash_table_size(values) ? values : keys);

	if (g_hash_table_size(values))
		return fail(error, ERROR_ABSENT, "--by: no sample has %s; the values of %s are: %s",
		            label, wanted[0], choices);
	return fail(error, ERROR_ABSENT, "--by: no sample has the label '%s'; %s%s", wanted[0],
	            *choices ? "the labels are: " : "there are no labels", choices);
}
