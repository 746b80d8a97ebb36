#include "converter/commands/top/table.h"

#include <string.h>

#include "common/base/text.h"
#include "converter/wording/amounts.h"

enum { USUAL_AMOUNT = 11, SHARE_WIDTH = 6, GAP_WIDTH = 2, NARROWEST_NAME = 8 };
enum { WIDEST_COLUMN = 256 }; /* in a pipe, a longer name pushes the rest of its row aside */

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
	TableWidths widths = { .needed_amount = widen(0, "TOTAL"),
		               .group = widen(0, "GROUP"),
		               .module = widen(0, "MODULE"),
		               .function = widen(0, "FUNCTION") };

	for (guint i = 0; i < count; i++) {
		const Row *row = &rows[i];
		g_autofree char *label = row_label(&row->key);

		widths.needed_amount =
			widen(widths.needed_amount, format_cost(ranking, row->cost.self).text);
		widths.needed_amount =
			widen(widths.needed_amount, format_cost(ranking, row->cost.total).text);
		widths.group = widen(widths.group, row->key.group);
		widths.module = widen(widths.module, row->key.module);
		widths.function = MAX(widths.function, text_columns(label));
	}
	widths.amount = MAX(widths.needed_amount, USUAL_AMOUNT);
	if (!ranking->is_grouped)
		widths.group = 0;
	return widths;
}

static int with_gap(int width)
{
	return width ? width + GAP_WIDTH : 0;
}

static int costs_width(int amount)
{
	return 2 * (amount + (amount > 0) + SHARE_WIDTH + GAP_WIDTH);
}

static int width_before_function(const TableWidths *widths)
{
	return costs_width(widths->amount) + with_gap(widths->group) + with_gap(widths->module);
}

void table_narrow(TableWidths *widths, int columns)
{
	int room = columns - MIN(widths->function, columns * 2 / 5);
	int name_count = 1 + (widths->group > 0);

	widths->is_cut = true;
	if (width_before_function(widths) + widths->function > columns)
		widths->amount = widths->needed_amount;
	if (room - costs_width(widths->amount) < name_count * with_gap(NARROWEST_NAME) &&
	    width_before_function(widths) > room)
		widths->amount = 0;
	room -= costs_width(widths->amount);
	if (widths->group) {
		int share = MAX(room / 2, room - with_gap(widths->module)) - GAP_WIDTH;

		widths->group = MIN(widths->group, MAX(share, NARROWEST_NAME));
	}
	room -= with_gap(widths->group) + GAP_WIDTH;
	widths->module = room < MIN(widths->module, NARROWEST_NAME) ? 0 : MIN(widths->module, room);
	widths->function = MAX(columns - width_before_function(widths), 1);
}

/* If it is longer, an ellipsis follows its start, and then up to `kept` columns of its end. */
static void add_cut(GString *text, const char *printable, int columns, int kept)
{
	bool is_cut = columns > 0 && text_columns(printable) > columns;
	const char *end = printable, *tail = printable + strlen(printable);

	for (int used = 0; is_cut && kept;) {
		const char *before = g_utf8_prev_char(tail);

		if ((used += text_columns_at(before)) > kept)
			break;
		tail = before;
	}
	columns -= is_cut + text_columns(tail);
	for (; *end && text_columns_at(end) <= columns; end = g_utf8_next_char(end))
		columns -= text_columns_at(end);
	g_string_append_len(text, printable, end - printable);
	g_string_append_printf(text, "%s%s%*s", is_cut ? "…" : "", tail, columns, "");
}

void table_add_fitted(GString *text, const char *printable, int columns)
{
	add_cut(text, printable, columns, 0);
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
	add_cut(text, name, is_cut ? width : MAX(width, text_columns(name)), width / 2);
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

/* A new string, in which "(…)" stands for them. */
static char *drop_parameters(const char *name)
{
	int depth = 0;

	for (const char *at = name; *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (at[1] == '(' && at[2] != ')' && depth <= 0 && !strchr(":. ", *at))
			return g_strdup_printf("%.*s(…)", (int)(at + 1 - name), name);
	}
	return g_strdup(name);
}

/* The end of a name tells the most, as in a.b.Class.method. */
static void add_function(GString *text, const RowKey *key, TableWidths widths)
{
	g_autofree char *label = row_label(key);

	if (widths.is_cut && text_columns(label) > widths.function) {
		g_autofree char *name = drop_parameters(key->name);

		g_free(label);
		label = row_label(&(RowKey){ .name = name, .file = key->file, .line = key->line });
	}
	if (widths.is_cut && text_columns(label) > widths.function)
		add_cut(text, label, widths.function, (widths.function - 1) * 2 / 3);
	else
		g_string_append(text, label);
}

void table_add_row(GString *text, const Ranking *ranking, const Row *row, TableWidths widths)
{
	const int64_t costs[] = { row->cost.self, row->cost.total };

	for (size_t i = 0; i < G_N_ELEMENTS(costs); i++)
		add_cost(text, format_cost(ranking, costs[i]).text,
		         format_share(magnitude(costs[i]), ranking->whole).text, widths.amount);
	add_name(text, row->key.group, widths.group, widths.is_cut);
	add_name(text, row->key.module, widths.module, widths.is_cut);
	add_function(text, &row->key, widths);
}

guint table_add_functions(GString *text, const Ranking *ranking, const TableOptions *options)
{
	g_autoptr(GArray) rows = ranking_list_functions(ranking, options->by_total);
	guint shown = options->limit ? MIN(options->limit, rows->len) : rows->len;
	TableWidths widths = table_measure(ranking, (const Row *)rows->data, shown);

	if (options->columns)
		table_narrow(&widths, options->columns);
	table_add_titles(text, widths, "FUNCTION\n");
	for (guint i = 0; i < shown; i++) {
		table_add_row(text, ranking, &g_array_index(rows, Row, i), widths);
		g_string_append_c(text, '\n');
	}
	return rows->len;
}
