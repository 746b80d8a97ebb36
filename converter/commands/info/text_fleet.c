/* The hosts and services as text, which stays short however large the fleet is. */
#include "common/base/clock.h"
#include "common/base/units.h"
#include "converter/commands/info/lines.h"
#include "converter/commands/info/members.h"
#include "converter/commands/info/print.h"
#include "converter/profile/fleet.h"

/* More than clocks differ, and than a block takes to arrive. */
#define EARLY_NS (120 * NS_PER_SECOND)

enum { MOST_SERVICES = 30 };

static char *format_second(int64_t ns, const char *format)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(ns / NS_PER_SECOND);

	return g_date_time_format(time, format);
}

/* The line "Time" has the zone, and the date if there is only one. */
static char *describe_presence(const Profile *profile, Period presence)
{
	g_autofree char *first_day = format_second(profile->start_ns, "%F");
	g_autofree char *last_day = format_second(profile->end_ns, "%F");
	const char *format = g_str_equal(first_day, last_day) ? "%T" : "%F %T";
	g_autofree char *from = format_second(presence.from_ns, format);
	g_autofree char *to = format_second(presence.to_ns, format);

	return presence.to_ns ? g_strdup_printf("%s to %s  ", from, to) : g_strdup("");
}

static void print_member(const Profile *profile, const Member *member, int64_t total)
{
	const GPtrArray *hosts = member->hosts;
	g_autofree char *when = describe_presence(profile, member->presence);
	g_autoptr(GString) name = g_string_new(member->name);

	if (hosts)
		g_string_printf(name, "%s=%s", member->key, member->name);
	if (hosts && hosts->len && profile->fleet.has_several_hosts)
		g_string_append_printf(name, " on %s",
		                       hosts->len == 1
		                               ? (char *)hosts->pdata[0]
		                               : format_counted(hosts->len, "host", "hosts").text);
	print_line("  %6s  %s%s", format_share(MAX(member->value, 0), MAX(total, 0)).text, when,
	           name->str);
}

/* Those that `is_shown` picks; it may be NULL. */
static void print_members(const Profile *profile, const char *heading, const GArray *members,
                          bool (*is_shown)(const Profile *, const Member *), guint most_rows)
{
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	int64_t total = profile_total(profile, profile->default_metric);

	for (guint i = 0; i < members->len; i++)
		if (!is_shown || is_shown(profile, &g_array_index(members, Member, i)))
			g_ptr_array_add(shown, &g_array_index(members, Member, i));
	for (guint i = 0, rows = begin_list_of(heading, shown->len, most_rows); i < rows; i++)
		print_member(profile, shown->pdata[i], total);
}

static bool ends_early(const Profile *profile, const Member *host)
{
	return host->presence.to_ns && host->presence.to_ns < profile->end_ns - EARLY_NS;
}

static bool is_container(G_GNUC_UNUSED const Profile *profile, const Member *service)
{
	return g_str_equal(service->key, CONTAINER_LABEL);
}

static bool is_no_container(const Profile *profile, const Member *service)
{
	return !is_container(profile, service);
}

void info_print_fleet(const Profile *profile)
{
	g_autoptr(GArray) hosts = info_list_hosts(profile), services = info_list_services(profile);

	print_members(profile, "Hosts", hosts, NULL, MOST_ROWS);
	if (hosts->len > MOST_ROWS)
		print_members(profile, "Hosts that end early", hosts, ends_early, MOST_ROWS);
	print_members(profile, "Services", services, is_no_container, MOST_SERVICES);
	print_members(profile, "Containers", services, is_container, MOST_ROWS);
}
