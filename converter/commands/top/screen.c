#include "converter/commands/top/screen.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "converter/commands/top/terminal.h"

enum { LINES_ABOVE = 4, LINES_BELOW = 2 };

typedef struct {
	GString *picture;
	TerminalSize size;
	int row;
} Screen;

static guint page_of(TerminalSize size)
{
	return MAX(size.rows - LINES_ABOVE - LINES_BELOW, 1);
}

guint screen_page(void)
{
	return page_of(terminal_size());
}

static void add_line(Screen *screen, Style style, const char *text)
{
	g_autoptr(GString) line = g_string_new(NULL);

	if (screen->row >= screen->size.rows)
		return;
	table_add_fitted(line, text, screen->size.columns);
	terminal_add_line(screen->picture, screen->row++, style, line->str);
}

static void add_title(Screen *screen, const View *view, const char *title)
{
	g_autofree char *line =
		g_strdup_printf("%sby %s, up to %s: %s", view->is_paused ? "PAUSED  " : "",
	                        view->table.by_total ? "TOTAL" : "SELF",
	                        format_duration(view->last_ns).text, title);

	add_line(screen, STYLE_BOLD, line);
}

/* If the path is too long, its middle goes. */
static char *describe_path(const GArray *path, int columns)
{
	g_autofree char *first = row_label(&g_array_index(path, RowKey, 0));
	g_autoptr(GString) rest = g_string_new(NULL);
	guint left = path->len - 1;

	for (; left; left--) {
		g_autofree char *label = row_label(&g_array_index(path, RowKey, left));

		if (rest->len &&
		    text_columns(first) + text_columns(label) + text_columns(rest->str) + 20 >
		            columns)
			break;
		g_string_prepend(g_string_prepend(rest, label), " < ");
	}
	return g_strconcat("Callers of ", first, left ? " < …" : "", rest->str, NULL);
}

static void add_faults(Screen *screen, const Reading *reading)
{
	g_autofree char *faults =
		reading && reading->faults ? g_strjoinv("; ", reading->faults) : NULL;
	g_autofree char *printable = text_printable(faults ?: "");

	add_line(screen, STYLE_WARNING, printable);
}

static void scroll_to_cursor(View *view, guint page)
{
	guint first = MIN(view->first_shown, MAX(view->rows->len, page) - page);

	view->first_shown = CLAMP(first, MAX(view->cursor + 1, page) - page, view->cursor);
}

static void add_table(Screen *screen, View *view)
{
	const Ranking *ranking = view->reading ? view->reading->ranking : NULL;
	guint page = page_of(screen->size);
	g_autofree char *path =
		view->path->len ? describe_path(view->path, screen->size.columns) : NULL;
	g_autoptr(GString) line = g_string_new(NULL);

	if (path)
		add_line(screen, STYLE_BOLD, path);
	else
		add_faults(screen, view->reading);
	if (!ranking || !view->rows->len)
		return;
	scroll_to_cursor(view, page);
	const Row *rows = &g_array_index(view->rows, Row, view->first_shown);
	guint count = MIN(view->rows->len - view->first_shown, page);
	TableWidths widths = table_measure(ranking, rows, count);

	table_narrow(&widths, screen->size.columns);
	table_add_titles(line, widths, path ? "CALLER" : "FUNCTION");
	g_string_append_printf(line, " (%u of %u)", view->cursor + 1, view->rows->len);
	add_line(screen, STYLE_BOLD, line->str);
	for (guint i = 0; i < count; i++) {
		table_add_row(g_string_truncate(line, 0), ranking, &rows[i], widths);
		add_line(screen,
		         view->first_shown + i == view->cursor ? STYLE_REVERSED : STYLE_PLAIN,
		         line->str);
	}
}

static void add_help(Screen *screen)
{
	add_line(screen, STYLE_PLAIN, "");
	for (const char *const *line = KEYS_HELP; *line; line++)
		add_line(screen, STYLE_PLAIN, *line);
}

void screen_draw(View *view, const char *title, const char *message)
{
	g_autoptr(GString) picture = g_string_new(NULL);
	g_autofree char *summary = view->reading ? reading_describe(view->reading) : NULL;
	Screen screen = { picture, terminal_size(), 0 };

	add_title(&screen, view, title);
	add_line(&screen, STYLE_PLAIN, summary ?: "waiting for the first samples");
	if (view->shows_help)
		add_help(&screen);
	else
		add_table(&screen, view);
	while (screen.row < screen.size.rows - LINES_BELOW)
		add_line(&screen, STYLE_PLAIN, "");
	add_line(&screen, STYLE_PLAIN, message);
	add_line(&screen, STYLE_BOLD, view->shows_help ? "any key goes back" : KEYS_IN_SHORT);
	terminal_show(picture);
}
