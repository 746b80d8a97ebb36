#include "converter/commands/top/table.h"

#include "common/base/text.h"
#include "converter/wording/amounts.h"

enum { NARROWEST_AMOUNT = 11, WIDEST_COLUMN = 32, SHARE_WIDTH = 6, GAP_WIDTH = 2 };
enum { NARROWEST_NAME = 8 };

static ShortText format_cost(const Ranking *ranking, int64_t value)
{
	return format_amount(ranking->profile, ranking->metric, value);
}

static int widen(int width, const char *text)
{
	return MAX(width, MIN(text_columns(text), WIDEST_COLUMN));
}

TableWidths table_measure(const Ranking *ranking, const Row *rows, guint count)
{
	TableWidths widths = { NARROWEST_AMOUNT, widen(0, "GROUP"), widen(0, "MODULE"), false };

	for (const Row *row = rows; row < rows + count; row++) {
		widths.amount = widen(widths.amount, format_cost(ranking, row->cost.self).text);
		widths.amount = widen(widths.amount, format_cost(ranking, row->cost.total).text);
		widths.group = widen(widths.group, row->key.group);
		widths.module = widen(widths.module, row->key.module);
	}
	if (!ranking->is_grouped)
		widths.group = 0;
	return widths;
}

void table_narrow(TableWidths *widths, int columns)
{
	int room = columns * 2 / 3 - 2 * (SHARE_WIDTH + GAP_WIDTH);
	int name_count = 1 + (widths->group > 0);

	widths->is_cut = true;
	if (room - 2 * (widths->amount + 1) >= name_count * (NARROWEST_NAME + GAP_WIDTH))
		room -= 2 * (widths->amount + 1);
	else
		widths->amount = 0;
	room = room / name_count - GAP_WIDTH;
	widths->group = MIN(widths->group, MAX(room, NARROWEST_NAME));
	widths->module = room < NARROWEST_NAME ? 0 : MIN(widths->module, room);
}

void table_add_fitted(GString *text, const char *printable, int columns)
{
	bool is_cut = columns > 0 && text_columns(printable) > columns;
	const char *end = printable;

	columns -= is_cut;
	for (; *end && text_columns_at(end) <= columns; end = g_utf8_next_char(end))
		columns -= text_columns_at(end);
	g_string_append_len(text, printable, end - printable);
	g_string_append_printf(text, "%s%*s", is_cut ? "…" : "", columns, "");
}

static void add_cost(GString *text, const char *amount, const char *share, int width)
{
	if (width)
		g_string_append_printf(text, "%*s ", text_field_width(amount, width), amount);
	g_string_append_printf(text, "%*s%*s", SHARE_WIDTH, share, GAP_WIDTH, "");
}

static void add_name(GString *text, const char *name, int width, bool is_cut)
{
	if (!width)
		return;
	name = *name ? name : "-";
	table_add_fitted(text, name, is_cut ? width : MAX(width, text_columns(name)));
	g_string_append_printf(text, "%*s", GAP_WIDTH, "");
}

void table_add_titles(GString *text, TableWidths widths, const char *last_title)
{
	add_cost(text, "SELF", "SELF%", widths.amount);
	add_cost(text, "TOTAL", "TOTAL%", widths.amount);
	add_name(text, "GROUP", widths.group, widths.is_cut);
	add_name(text, "MODULE", widths.module, widths.is_cut);
	g_string_append(text, last_title);
}

char *row_label(const RowKey *key)
{
	return call_site_label(&(CallSite){ .file = key->file, .line = key->line }, key->name);
}

void table_add_row(GString *text, const Ranking *ranking, const Row *row, TableWidths widths)
{
	const int64_t costs[] = { row->cost.self, row->cost.total };
	g_autofree char *label = row_label(&row->key);

	for (size_t i = 0; i < G_N_ELEMENTS(costs); i++)
		add_cost(text, format_cost(ranking, costs[i]).text,
		         format_share(magnitude(costs[i]), ranking->whole).text, widths.amount);
	add_name(text, row->key.group, widths.group, widths.is_cut);
	add_name(text, row->key.module, widths.module, widths.is_cut);
	g_string_append(text, label);
}

guint table_add_functions(GString *text, const Ranking *ranking, const TableOptions *options)
{
	g_autoptr(GArray) rows = ranking_list_functions(ranking, options->by_total);
	guint shown = options->limit ? MIN(options->limit, rows->len) : rows->len;
	TableWidths widths = table_measure(ranking, (const Row *)rows->data, shown);

	table_add_titles(text, widths, "FUNCTION\n");
	for (guint i = 0; i < shown; i++) {
		table_add_row(text, ranking, &g_array_index(rows, Row, i), widths);
		g_string_append_c(text, '\n');
	}
	return rows->len;
}
