/*
 * The source that --source puts into the report: the hot lines with a few around them, the hottest
 * first, while there is room. Only SourceFiles opens files, and it decides which may be shared.
 */
#include <string.h>

#include "common/base/log.h"
#include "converter/export/html/hot_lines.h"
#include "converter/source/source_files.h"

enum {
	CONTEXT_LINES = 3,
	MAX_SOURCE_BYTES = 1000 * 1000,
	LINE_BYTES = 8, /* its number and its quotes */
	MOST_WARNINGS = 5,
};

typedef struct {
	const SourceText *text;
	GTree *lines; /* printable texts, by number */
} File;

/* What was found for a passage. */
typedef struct {
	Source source;
	uint32_t file; /* from 1; 0 if it has no lines here */
	bool mixes_builds;
} Excerpt;

struct ReportExcerpts {
	HotLines hot;
	SourceFiles *finder;
	uint32_t *numbers; /* by passage: its place in `excerpts`, from 1; or 0 */
	GArray *excerpts;  /* of Excerpt */
	GArray *files;     /* of File */
	size_t bytes;
};

static int compare_numbers(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
	return (left > right) - (left < right);
}

static uint32_t number_file(GArray *files, const SourceText *text)
{
	for (guint i = 0; i < files->len; i++)
		if (g_array_index(files, File, i).text == text)
			return i + 1;
	g_array_append_vals(
		files, &(File){ text, g_tree_new_full(compare_numbers, NULL, NULL, g_free) }, 1);
	return files->len;
}

static void add_line(ReportExcerpts *all, Excerpt *excerpt, int64_t number)
{
	const SourceText *text = excerpt->source.text;

	if (number < 1 || number > source_text_line_count(text) || all->bytes > MAX_SOURCE_BYTES)
		return;
	excerpt->file = excerpt->file ?: number_file(all->files, text);
	GTree *lines = g_array_index(all->files, File, excerpt->file - 1).lines;
	if (g_tree_lookup(lines, GUINT_TO_POINTER(number)))
		return;
	char *line = source_text_line(text, number);
	all->bytes += strlen(line) + LINE_BYTES;
	g_tree_insert(lines, GUINT_TO_POINTER(number), line);
}

static void add_hot_line(ReportExcerpts *all, HotLine hot)
{
	const Passage *passage = &g_array_index(all->hot.passages, Passage, hot.passage);
	uint32_t *number = &all->numbers[hot.passage];

	if (!*number) {
		Excerpt found = { source_files_find(all->finder, passage->function, passage->file),
			          0, passage->mixes_builds };

		all->bytes += strnlen(found.source.remark ?: "", REPORT_MAX_TEXT_BYTES);
		g_array_append_val(all->excerpts, found);
		*number = all->excerpts->len;
	}
	Excerpt *excerpt = &g_array_index(all->excerpts, Excerpt, *number - 1);
	if (!excerpt->source.text)
		return;
	for (int step = -CONTEXT_LINES; step <= CONTEXT_LINES; step++)
		add_line(all, excerpt, (int64_t)hot.line + step);
	add_line(all, excerpt, passage->first_line);
}

ReportExcerpts *report_excerpts_new(const ReportSource *source)
{
	ReportExcerpts *all = g_new0(ReportExcerpts, 1);

	hot_lines_init(&all->hot, source);
	all->finder = source_files_new(source->profile, source->options->sources);
	if (source->options->difference)
		source_files_stop_at(all->finder, all->hot.last_frame);
	all->numbers = g_new0(uint32_t, all->hot.keys.count + 1);
	all->excerpts = g_array_new(FALSE, FALSE, sizeof(Excerpt));
	all->files = g_array_new(FALSE, FALSE, sizeof(File));
	for (guint i = 0; i < all->hot.lines->len && all->bytes <= MAX_SOURCE_BYTES; i++)
		add_hot_line(all, g_array_index(all->hot.lines, HotLine, i));
	return all;
}

void report_excerpts_free(ReportExcerpts *all)
{
	if (!all)
		return;
	for (guint i = 0; i < all->files->len; i++)
		g_tree_unref(g_array_index(all->files, File, i).lines);
	g_array_unref(all->files);
	g_array_unref(all->excerpts);
	g_free(all->numbers);
	source_files_free(all->finder);
	hot_lines_clear(&all->hot);
	g_free(all);
}

uint32_t report_excerpt_of(const ReportExcerpts *all, const CallSite *site)
{
	PassageKey key = passage_key_of(site);

	return all && site->line ? all->numbers[interner_find(&all->hot.keys, &key)] : 0;
}

static gboolean write_line(void *number, void *text, void *context)
{
	ReportWriter *writer = context;

	json_open_list(writer->json, NULL);
	json_put_int(writer->json, NULL, GPOINTER_TO_UINT(number));
	report_put_text(writer, NULL, text);
	json_close_list(writer->json);
	return FALSE;
}

void report_write_excerpts(ReportWriter *writer, const ReportExcerpts *all)
{
	JsonWriter *json = writer->json;

	json_open_object(json, "source");
	json_put_int(json, "context", CONTEXT_LINES);
	json_put_flag(json, "isFull", all->bytes > MAX_SOURCE_BYTES);
	json_open_list(json, "files");
	for (guint i = 0; i < all->files->len; i++) {
		File file = g_array_index(all->files, File, i);

		json_open_object(json, NULL);
		report_put_text(writer, "path", file.text->path);
		json_open_list(json, "lines");
		g_tree_foreach(file.lines, write_line, writer);
		json_close_list(json);
		json_close_object(json);
	}
	json_close_list(json);
	json_open_list(json, "excerpts");
	for (guint i = 0; i < all->excerpts->len; i++) {
		Excerpt excerpt = g_array_index(all->excerpts, Excerpt, i);

		json_open_object(json, NULL);
		json_put_int(json, "file", (int64_t)excerpt.file - 1);
		report_put_text(writer, "remark", excerpt.source.remark ?: "");
		json_put_flag(json, "mixesBuilds", excerpt.mixes_builds);
		json_close_object(json);
	}
	json_close_list(json);
	json_close_object(json);
}

static void announce_remarks(const ReportExcerpts *all)
{
	g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < all->excerpts->len; i++) {
		const char *remark = g_array_index(all->excerpts, Excerpt, i).source.remark;

		if (remark && g_hash_table_add(said, (void *)remark) &&
		    g_hash_table_size(said) <= MOST_WARNINGS)
			log_warning("%s", remark);
	}
	if (g_hash_table_size(said) > MOST_WARNINGS)
		log_warning("the report lists %u more about source that is missing or doubtful",
		            g_hash_table_size(said) - MOST_WARNINGS);
	if (all->bytes > MAX_SOURCE_BYTES)
		log_warning(
			"a report has room for 1 MB of source, so the coldest lines are left out");
}

void report_excerpts_announce(const ReportExcerpts *all)
{
	if (all->files->len)
		log_line("the report holds source code from:");
	else
		log_line("the report holds no source code, since %s",
		         all->excerpts->len ? "none could be used"
		                            : "no hot function has a file and a line");
	for (guint i = 0; i < all->files->len; i++) {
		File file = g_array_index(all->files, File, i);

		log_line("  %s (%d of %u lines)", file.text->path, g_tree_nnodes(file.lines),
		         source_text_line_count(file.text));
	}
	announce_remarks(all);
}
