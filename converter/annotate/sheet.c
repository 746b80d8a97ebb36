#include "converter/annotate/sheet.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "converter/profile/values.h"
#include "converter/wording/amounts.h"
#include "converter/wording/fitted_name.h"
#include "converter/wording/names.h"

enum { AMOUNT_COLUMNS = 10, SHARE_COLUMNS = 6, LINE_COLUMNS = 6, NAME_COLUMNS = 48 };

void sheet_warn(const Sheet *sheet, const char *text)
{
	if (!text || !g_hash_table_add(sheet->said, g_strdup(text)))
		return;
	fflush(sheet->out);
	log_warning("%s", text);
}

void sheet_warn_of_missing(const Sheet *sheet)
{
	guint count = sheet->missing->len;

	if (count == 1)
		log_warning("%s", (const char *)sheet->missing->pdata[0]);
	else if (count)
		log_warning("%s of inlined code have no source; for one, %s",
		            format_counted(count, "file", "files").text,
		            (const char *)sheet->missing->pdata[0]);
}

static ShortText share_of(int64_t part, uint64_t whole)
{
	uint64_t size = magnitude(part);

	/* With negative values, as in a difference, a part can be larger than the whole. */
	return size && size <= whole ? format_share(size, whole) : (ShortText){ "" };
}

static char *describe_cost(const Sheet *sheet, int64_t value, uint64_t whole)
{
	return g_strdup_printf("%s (%s)", format_amount(sheet->profile, sheet->metric, value).text,
	                       value ? share_of(value, whole).text : "0%");
}

void sheet_add_title(const Sheet *sheet, uint64_t whole)
{
	const Profile *profile = sheet->profile;
	const Spot *spot = sheet->function;
	Function function = profile_function(profile, spot->function);
	const Module *module = profile_module(profile, function.module);
	bool shows_module = module->path && module->kind != MODULE_INTERPRETED;
	g_autofree char *title =
		g_strconcat(profile_string(profile, function.name), shows_module ? "  in " : NULL,
	                    profile_module_name(profile, function.module), NULL);
	g_autofree char *self = describe_cost(sheet, spot->cost.self, whole);
	g_autofree char *total = describe_cost(sheet, spot->cost.total, whole);
	g_autofree char *all = describe_total(profile, sheet->metric, whole);
	g_autofree char *costs = g_strdup_printf("SELF %s, TOTAL %s, of %s", self, total, all);
	g_autofree char *shown_title = text_printable(title);
	g_autofree char *shown_costs = text_printable(costs);

	fprintf(sheet->out, "== %s\n%s\n", shown_title, shown_costs);
}

static void add_cells(const Sheet *sheet, const char *self, const char *total, const char *share,
                      const char *text)
{
	g_autofree char *row = g_strdup_printf(
		"%*s %*s %*s  %s", text_field_width(self, AMOUNT_COLUMNS), self,
		text_field_width(total, AMOUNT_COLUMNS), total, SHARE_COLUMNS, share, text);

	fprintf(sheet->out, "%s\n", g_strchomp(row));
}

void sheet_add_heading(const Sheet *sheet, const char *last)
{
	g_autofree char *shown = text_printable(last);

	fputc('\n', sheet->out);
	add_cells(sheet, "SELF", "TOTAL", "SHARE", shown);
}

static ShortText cell_of(const Sheet *sheet, int64_t value)
{
	return value ? format_amount(sheet->profile, sheet->metric, value) : (ShortText){ "." };
}

void sheet_add_row(const Sheet *sheet, const Cost *cost, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (cost)
		add_cells(sheet, cell_of(sheet, cost->self).text, cell_of(sheet, cost->total).text,
		          share_of(cost->total, MAX(sheet->function->cost.total, 0)).text, text);
	else
		add_cells(sheet, "", "", "", text);
}

void sheet_add_line(const Sheet *sheet, const Cost *cost, const SourceText *text, uint32_t line)
{
	g_autofree char *code = text ? source_text_line(text, line) : NULL;

	if (line)
		sheet_add_row(sheet, cost, "%*u  %s", LINE_COLUMNS, line, code ?: "");
	else
		sheet_add_row(sheet, cost, "%*s  [no line]", LINE_COLUMNS, "?");
}

void sheet_add_inlined(const Sheet *sheet, const Cost *cost, Frame place, unsigned depth)
{
	const Profile *profile = sheet->profile;
	Source source = place.file && place.line
	                        ? source_files_find(sheet->sources, place.function, place.file)
	                        : (Source){ 0 };
	g_autofree char *code = source.text ? source_text_line(source.text, place.line) : NULL;
	g_autofree char *name = text_printable(
		profile_string(profile, profile_function(profile, place.function).name));
	g_autofree char *short_name = fitted_name(name, NAME_COLUMNS);
	g_autofree char *file = text_printable(names_base(profile_string(profile, place.file)));
	g_autofree char *line = place.line ? g_strdup_printf(":%u", place.line) : NULL;

	if (source.text)
		sheet_warn(sheet, source.remark);
	else if (source.remark && g_hash_table_add(sheet->said, g_strdup(source.remark)))
		g_ptr_array_add(sheet->missing, (void *)source.remark);
	sheet_add_row(sheet, cost, "%*s↳ %s  %s%s  %s", LINE_COLUMNS + 1 + (int)depth, "",
	              short_name, file, line ?: "", code ? g_strchug(code) : "");
}
