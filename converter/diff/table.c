#include "converter/diff/table.h"

#include <stdio.h>

#include "common/base/text.h"
#include "converter/wording/amounts.h"
#include "converter/wording/comparison_text.h"
#include "converter/wording/names.h"

enum {
	VERDICT,
	BEFORE,
	AFTER,
	TOTAL,
	TOTAL_GROWTH,
	TOTAL_NOISE,
	SELF,
	SELF_GROWTH,
	SELF_NOISE,
	MODULE,
	FUNCTION,
	COLUMN_COUNT
};
enum { WIDEST_COLUMN = 48 };

typedef struct {
	const char *cells[COLUMN_COUNT];
} Line;

static Line make_line(const Profile *profile, MetricId metric, Names *names,
                      const FunctionChange *row)
{
	const char *module =
		profile_module_name(profile, profile_function(profile, row->function).module);
	g_autofree char *verdict = comparison_verdict(row);
	Change total = row->total, self = row->self;
	const ShortText figures[] = {
		[BEFORE] = format_amount(profile, metric, total.before),
		[AFTER] = format_amount(profile, metric, total.after),
		[TOTAL] = format_signed_amount(profile, metric, total.after - total.before),
		[TOTAL_GROWTH] = format_growth(total.before, total.after),
		[TOTAL_NOISE] = format_amount(profile, metric, total.noise),
		[SELF] = format_signed_amount(profile, metric, self.after - self.before),
		[SELF_GROWTH] = format_growth(self.before, self.after),
		[SELF_NOISE] = format_amount(profile, metric, self.noise),
	};
	Line line = { { [VERDICT] = names_add(names, verdict),
		        [MODULE] = *module ? names_add(names, module) : "-",
		        [FUNCTION] = names->functions[row->function].distinct } };

	for (int column = BEFORE; column < MODULE; column++)
		line.cells[column] = names_add(names, figures[column].text);
	return line;
}

static void print_lines(const Line *lines, guint count)
{
	int widths[COLUMN_COUNT] = { 0 };

	for (guint i = 0; i < count; i++)
		for (int column = 0; column < FUNCTION; column++)
			widths[column] = CLAMP(text_columns(lines[i].cells[column]), widths[column],
			                       WIDEST_COLUMN);
	for (guint i = 0; i < count; i++) {
		for (int column = 0; column < FUNCTION; column++) {
			const char *cell = lines[i].cells[column];
			int width = text_field_width(cell, widths[column]);

			printf("%*s  ", column == VERDICT || column == MODULE ? -width : width,
			       cell);
		}
		puts(lines[i].cells[FUNCTION]);
	}
}

void diff_print_table(const Profile *profile, const Difference *difference, guint row_count)
{
	MetricId metric = difference->shown;
	const GArray *rows = difference->comparisons[metric].changes;
	g_auto(GStrv) lead = comparison_describe(profile, difference, metric);
	g_autoptr(Names) names = names_new(profile);
	g_autofree Line *lines = g_new(Line, row_count + 1);

	for (char **sentence = lead; *sentence; sentence++)
		printf("# %s\n", names_add(names, *sentence));
	lines[0] = (Line){ { "VERDICT", "BEFORE", "AFTER", "TOTAL", "TOTAL%", "NOISE", "SELF",
		             "SELF%", "NOISE", "MODULE", "FUNCTION" } };
	for (guint i = 0; i < row_count; i++)
		lines[i + 1] =
			make_line(profile, metric, names, &g_array_index(rows, FunctionChange, i));
	print_lines(lines, row_count + 1);
}
