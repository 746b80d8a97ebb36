#include "converter/annotate/line_listing.h"

#include "converter/profile/values.h"
#include "converter/source/languages.h"

/* Lines that cost nothing are shown around those that do, and in all but long stretches. */
enum { CONTEXT = 3, MOST_IDLE_LINES = 30, LINES_OF_A_START = 12 };

/* An inlined line with less than 1/200 of the function's cost has no row of its own. */
enum { LEAST_INLINED_PART = 200 };

/* Lines of one file. */
typedef struct {
	Spot *const *first;
	Spot *const *end;
} Run;

bool line_listing_has_lines(const Spot *function)
{
	for (guint i = 0; i < function->lines->len; i++)
		if (((const Spot *)function->lines->pdata[i])->line)
			return true;
	return false;
}

Source line_listing_source(const Sheet *sheet, StringId file)
{
	Source source = file ? source_files_find(sheet->sources, sheet->function->function, file)
	                     : (Source){ 0 };

	sheet_warn(sheet, source.remark);
	return source;
}

static void print_inlined(const Sheet *sheet, const Spot *caller, unsigned depth)
{
	for (guint i = 0; caller->lines && i < caller->lines->len; i++) {
		const Spot *spot = caller->lines->pdata[i];

		if (magnitude(spot->cost.total) <
		    magnitude(sheet->function->cost.total) / LEAST_INLINED_PART)
			continue;
		sheet_add_inlined(sheet, &spot->cost,
		                  (Frame){ .function = spot->function,
		                           .file = spot->file,
		                           .line = spot->line },
		                  depth);
		print_inlined(sheet, spot, depth + 1);
	}
}

static void print_idle(const Sheet *sheet, const SourceText *text, uint64_t from, uint64_t to)
{
	for (uint64_t line = from; line < MIN(to, source_text_line_count(text) + 1); line++)
		sheet_add_line(sheet, &(Cost){ 0 }, text, line);
}

static void print_between(const Sheet *sheet, const SourceText *text, uint32_t from, uint32_t to)
{
	if (to - from > MOST_IDLE_LINES) {
		print_idle(sheet, text, from, from + CONTEXT);
		sheet_add_row(sheet, NULL, "     ⋮");
		from = to - CONTEXT;
	}
	print_idle(sheet, text, from, to);
}

static void print_run(const Sheet *sheet, Run run)
{
	const Spot *function = sheet->function;
	StringId file = (*run.first)->file;
	Source source = line_listing_source(sheet, file);
	const SourceText *text = source.text;
	uint32_t start = profile_function(sheet->profile, function->function).start_line;
	g_autofree char *heading = g_strconcat(
		"  LINE  ", text ? text->path : profile_string(sheet->profile, file),
		text && source.remark ? " (perhaps not the version that ran)" : NULL, NULL);
	uint64_t next = file == function->file ? start : 0;
	bool has_lines = run.end[-1]->line;

	if (next > CONTEXT && has_lines && text && !language_starts_at_name(text->path))
		next -= CONTEXT;
	sheet_add_heading(sheet, heading);
	for (Spot *const *at = run.first; at < run.end; at++) {
		uint32_t line = (*at)->line;

		if (line && (!next || (next > line && at == run.first)))
			next = line > CONTEXT ? line - CONTEXT : 1;
		if (text && line > next)
			print_between(sheet, text, next, line);
		sheet_add_line(sheet, &(*at)->cost, text, line);
		print_inlined(sheet, *at, 1);
		next = line ? (uint64_t)line + 1 : next;
	}
	for (uint64_t line = next; text && next && !has_lines && line < next + LINES_OF_A_START &&
	                           line <= source_text_line_count(text);
	     line++)
		sheet_add_line(sheet, NULL, text, line);
	if (text && has_lines)
		print_idle(sheet, text, next, next + CONTEXT);
}

static void print_runs(const Sheet *sheet, bool is_own_file)
{
	const GPtrArray *lines = sheet->function->lines;
	Spot *const *last = (Spot *const *)lines->pdata + lines->len;

	for (Run run = { .end = (Spot *const *)lines->pdata }; run.end < last;) {
		for (run.first = run.end; run.end < last && (*run.end)->file == (*run.first)->file;)
			run.end++;
		if (((*run.first)->file == sheet->function->file) == is_own_file)
			print_run(sheet, run);
	}
}

void line_listing_print(const Sheet *sheet)
{
	if (!sheet->function->file && !line_listing_has_lines(sheet->function))
		return;
	print_runs(sheet, true);
	print_runs(sheet, false);
}
