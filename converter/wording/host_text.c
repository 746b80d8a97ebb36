#include "converter/wording/host_text.h"

#include "converter/wording/amounts.h"
#include "converter/wording/names.h"

enum { MOST_NAMED = 3 };

static const char *name_of(const char *host)
{
	return *host ? host : "a host with no name";
}

static ShortText format_oddity(double ratio)
{
	if (ratio >= MOST_ODD_RATIO)
		return (ShortText){ "far more" };
	return ratio <= 1 / MOST_ODD_RATIO ? (ShortText){ "far less" } : format_growth(1, ratio);
}

static void end_list(GString *text, guint count)
{
	if (count > MOST_NAMED)
		g_string_append_printf(text, " and %s more, which --json lists",
		                       format_count(count - MOST_NAMED).text);
	g_string_append_c(text, '.');
}

char *host_text_describe_use(const Difference *difference)
{
	guint left_out = g_strv_length(difference->left_out_hosts);

	if (!difference->paired_hosts)
		return g_strdup_printf("Noise is measured between the hosts, %s against %s.",
		                       format_count(difference->before.hosts).text,
		                       format_count(difference->after.hosts).text);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "Noise is measured between %s hosts, each compared with itself.",
	                format_count(difference->paired_hosts).text);
	for (guint i = 0; i < MIN(left_out, MOST_NAMED); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : " On one side only, and left out: ",
		                       name_of(difference->left_out_hosts[i]));
	if (left_out)
		end_list(text, left_out);
	return g_string_free(text, FALSE);
}

char *host_text_describe_odd(const Profile *profile, const Difference *difference,
                             const GArray *odd)
{
	g_autoptr(Names) names = names_new(profile);
	GString *text =
		g_string_new(difference->paired_hosts ? "Changed unlike the other hosts: "
	                                              : "Unlike the other hosts of its side: ");

	for (guint i = 0; i < MIN(odd->len, MOST_NAMED); i++) {
		const OddHost *host = &g_array_index(odd, OddHost, i);

		g_string_append_printf(text, "%s%s (%s in %s)", i ? ", " : "", name_of(host->name),
		                       format_oddity(host->ratio).text,
		                       host->function ? names->functions[host->function].distinct
		                                      : "all");
	}
	end_list(text, odd->len);
	return g_string_free(text, FALSE);
}
