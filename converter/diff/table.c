#include "converter/diff/table.h"

#include <string.h>

#include "common/base/log.h"
#include "converter/export/amounts.h"
#include "converter/export/flame.h"
#include "converter/export/values.h"

enum { WIDEST_MODULE = 32 };

static const char *verdict_of(const FunctionChange *row)
{
	if (row->self.verdict)
		return row->self.verdict == CHANGE_SLOWER ? "slower" : "faster";
	if (row->total.verdict)
		return row->total.verdict == CHANGE_SLOWER ? "(slower)" : "(faster)";
	return "noise";
}

static const char *module_of(const Profile *profile, Names *names, const FunctionChange *row)
{
	ModuleId module = profile_function(profile, row->function).module;
	const char *name = profile_module_name(profile, module);

	return *name ? names_add(names, name) : "-";
}

void diff_print_table(const Profile *profile, const Difference *difference, guint row_count)
{
	static const char layout[] = "%-8s %10s %10s %10s %8s %10s  %10s %8s  %-*s  %s\n";
	const FunctionChange *rows = (const FunctionChange *)difference->changes->data;
	g_autoptr(Names) names = names_new(profile);
	MetricId metric = difference->shown;
	int width = strlen("MODULE");

	for (guint i = 0; i < row_count; i++)
		width = MAX(width,
		            (int)strnlen(module_of(profile, names, &rows[i]), WIDEST_MODULE));
	printf(layout, "VERDICT", "BEFORE", "AFTER", "SELF", "SELF%", "NOISE", "TOTAL", "TOTAL%",
	       width, "MODULE", "FUNCTION");
	for (guint i = 0; i < row_count; i++) {
		Change self = rows[i].self, total = rows[i].total;

		printf(layout, verdict_of(&rows[i]),
		       format_amount(profile, metric, self.before).text,
		       format_amount(profile, metric, self.after).text,
		       format_signed_amount(profile, metric, self.after - self.before).text,
		       format_growth(self.before, self.after).text,
		       format_amount(profile, metric, self.noise).text,
		       format_signed_amount(profile, metric, total.after - total.before).text,
		       format_growth(total.before, total.after).text, width,
		       module_of(profile, names, &rows[i]),
		       names->functions[rows[i].function].distinct);
	}
}

static char *describe_side(const Profile *profile, MetricId metric, const DifferenceSide *side)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s has %s", side->name,
	                format_amount(profile, metric, (double)side->total).text);
	if (!values_are_nanoseconds(profile, metric))
		g_string_append_printf(text, " %s", flame_unit(profile, metric));
	else
		g_string_append_printf(
			text, " (%s)",
			profile_string(profile, profile_metric(profile, metric)->name));
	if (side->duration_ns)
		g_string_append_printf(text, " over %s", format_duration(side->duration_ns).text);
	return g_string_free(text, FALSE);
}

void diff_announce(const Profile *profile, const Difference *difference)
{
	g_autofree char *before = describe_side(profile, difference->shown, &difference->before);
	g_autofree char *after = describe_side(profile, difference->shown, &difference->after);
	const char *count = "none";
	ShortText changed = format_count(difference->changed_count);

	if (difference->changed_count)
		count = changed.text;
	log_line("%s, and %s", before, after);
	log_line("BEFORE is scaled by %.4g; %s of %s functions changed beyond noise (sampling, and "
	         "%.1f%% from run to run)",
	         difference->scales[difference->shown], count,
	         format_count(difference->changes->len).text, 100 * difference->spread);
}
