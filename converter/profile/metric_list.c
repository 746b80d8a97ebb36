/* Which metrics a profile has. profile.h has the functions. */
#include <string.h>

#include "converter/profile/profile.h"
#include "converter/profile/timeline.h"

/* Each costs eight bytes for every distinct sample and every row of the timeline. */
enum { MAX_DECLARED = TRACE_MAX_METRICS };

MetricId profile_find_metric(const Profile *profile, const char *name)
{
	for (MetricId id = 0; id < profile->metrics->len; id++)
		if (g_str_equal(profile_metric_name(profile, id), name))
			return id;
	return NO_METRIC;
}

MetricId profile_topic_metric(const Profile *profile, MetricTopic topic, UnitKind unit)
{
	for (MetricId id = 0; id < profile->metrics->len; id++)
		if (profile_metric(profile, id)->topic == topic &&
		    profile_metric(profile, id)->unit_kind == unit)
			return id;
	return NO_METRIC;
}

char *profile_metric_title(const Profile *profile, MetricId id)
{
	const Metric *metric = profile_metric(profile, id);
	const char *name = profile_string(profile, metric->name);

	if (!metric->is_declared)
		return g_strdup(name);
	return g_strdup_printf("%s (%s)", name, profile_string(profile, metric->unit));
}

static void index_roles(Profile *profile)
{
	memset(profile->role_metrics, 0, sizeof profile->role_metrics);
	for (MetricId id = profile->metrics->len; id > 0; id--)
		profile->role_metrics[profile_metric(profile, id - 1)->role] = id;
}

static MetricId find_with_unit(const Profile *profile, const char *name, const char *unit)
{
	for (MetricId id = 0; id < profile->metrics->len; id++)
		if (g_str_equal(profile_metric_name(profile, id), name) &&
		    g_str_equal(profile_string(profile, profile_metric(profile, id)->unit), unit))
			return id;
	return NO_METRIC;
}

static bool is_taken(const Profile *profile, const char *name, const char *unit, bool is_declared)
{
	MetricId holder = profile_find_metric(profile, name);

	if (is_declared && metric_name_is_standard(name))
		return true;
	return holder != NO_METRIC &&
	       (is_declared || profile_metric(profile, holder)->is_declared) &&
	       find_with_unit(profile, name, unit) == NO_METRIC;
}

static bool has_room_to_declare(Profile *profile)
{
	unsigned count = 0;

	for (MetricId id = 0; id < profile->metrics->len; id++)
		count += profile_metric(profile, id)->is_declared;
	if (count < MAX_DECLARED)
		return true;
	g_autofree char *note = g_strdup_printf("the traces declare more than %d metrics of their "
	                                        "own, so some are left out; convert fewer at once",
	                                        MAX_DECLARED);
	quality_add_note(&profile->quality, note);
	return false;
}

static MetricId append(Profile *profile, const char *name, const char *unit, MetricRole role)
{
	Metric metric = { .name = profile_add_string(profile, name), .role = role };

	metric.unit = profile_add_string(profile, unit);
	metric.unit_kind = metric_unit_kind(unit);
	metric.values = g_array_new(FALSE, TRUE, sizeof(int64_t));
	g_array_append_val(profile->metrics, metric);
	index_roles(profile);
	if (role == METRIC_WALL)
		profile_fill_wall(profile);
	return profile->metrics->len - 1;
}

static MetricId add(Profile *profile, MetricName given, MetricRole role, bool is_declared)
{
	g_autofree char *wanted = g_utf8_make_valid(given.name, -1);
	g_autofree char *unit = g_utf8_make_valid(given.unit, -1);
	g_autoptr(GString) name = g_string_new(wanted);

	while (is_taken(profile, name->str, unit, is_declared))
		g_string_append_printf(name, "_%s", unit);
	MetricId id = find_with_unit(profile, name->str, unit);
	if (id == NO_METRIC && is_declared && !has_room_to_declare(profile))
		return NO_METRIC;
	if (id == NO_METRIC)
		id = append(profile, name->str, unit, role);
	g_array_index(profile->metrics, Metric, id).is_declared |= is_declared;
	if (!g_str_equal(name->str, wanted)) {
		g_autofree char *note = g_strdup_printf(
			"another metric is called '%s', so the one in %s is shown as '%s'", wanted,
			unit, name->str);

		quality_add_note(&profile->quality, note);
	}
	return id;
}

MetricId profile_add_metric(Profile *profile, const char *name, const char *unit)
{
	MetricId id = find_with_unit(profile, name, unit);

	if (id != NO_METRIC)
		return id;
	return add(profile, (MetricName){ name, unit }, metric_role_by_name(name, unit), false);
}

MetricId profile_declare_metric(Profile *profile, const char *name, const char *unit,
                                MetricRole role)
{
	return add(profile, (MetricName){ name, unit }, role, true);
}

MetricId profile_add_standard_metric(Profile *profile, MetricRole role)
{
	MetricName standard = metric_standard_name(role);

	return profile_add_metric(profile, standard.name, standard.unit);
}

void profile_remove_metric(Profile *profile, MetricId metric)
{
	g_array_remove_index(profile->metrics, metric);
	if (profile->timeline && metric < profile->timeline->columns->len)
		g_ptr_array_remove_index(profile->timeline->columns, metric);
	profile->default_metric -= metric < profile->default_metric;
	index_roles(profile);
}
