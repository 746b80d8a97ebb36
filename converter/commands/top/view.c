#include "converter/commands/top/view.h"

static const int64_t TIMES_NS[] = { NS_PER_SECOND, 5 * NS_PER_SECOND, 15 * NS_PER_SECOND,
	                            60 * NS_PER_SECOND, LONGEST_VIEW_NS };

static RowKey copy_key(const RowKey *key)
{
	return (RowKey){ g_strdup(key->group), g_strdup(key->module), g_strdup(key->name),
		         g_strdup(key->file), key->line };
}

static void clear_key(void *pointer)
{
	RowKey *key = pointer;

	g_free((char *)key->group);
	g_free((char *)key->module);
	g_free((char *)key->name);
	g_free((char *)key->file);
	*key = (RowKey){ 0 };
}

void view_init(View *view, TableOptions table, int64_t last_ns)
{
	*view = (View){ .table = table,
		        .last_ns = last_ns,
		        .rows = g_array_new(FALSE, FALSE, sizeof(Row)),
		        .path = g_array_new(FALSE, FALSE, sizeof(RowKey)) };
	g_array_set_clear_func(view->path, clear_key);
}

void view_clear(View *view)
{
	clear_key(&view->followed);
	g_array_unref(view->path);
	g_array_unref(view->rows);
	reading_free(view->reading);
	g_free(view->metric);
}

static Ranking *ranking_of(const View *view)
{
	return view->reading ? view->reading->ranking : NULL;
}

static void list_rows(View *view)
{
	const Ranking *ranking = ranking_of(view);

	g_array_unref(view->rows);
	if (!ranking)
		view->rows = g_array_new(FALSE, FALSE, sizeof(Row));
	else if (!view->path->len)
		view->rows = ranking_list_functions(ranking, view->table.by_total);
	else
		view->rows = ranking_list_callers(ranking, (const RowKey *)view->path->data,
		                                  view->path->len, view->table.by_total);
	if (view->table.limit && view->rows->len > view->table.limit)
		g_array_set_size(view->rows, view->table.limit);
	view->cursor = MIN(view->cursor, MAX(view->rows->len, 1) - 1);
	for (guint i = 0; view->followed.name && i < view->rows->len; i++)
		if (row_key_equal(&g_array_index(view->rows, Row, i).key, &view->followed))
			view->cursor = i;
}

void view_set_reading(View *view, Reading *reading)
{
	MetricId metric = view->metric && reading->ranking
	                          ? profile_find_metric(reading->profile, view->metric)
	                          : NO_METRIC;

	reading_free(view->reading);
	view->reading = reading;
	if (metric != NO_METRIC)
		ranking_set_metric(reading->ranking, metric);
	list_rows(view);
}

/* At the top it stays with the hottest function, whichever that is. */
static void move_to(View *view, int64_t row)
{
	view->cursor = CLAMP(row, 0, MAX((int64_t)view->rows->len - 1, 0));
	clear_key(&view->followed);
	if (view->cursor)
		view->followed = copy_key(&g_array_index(view->rows, Row, view->cursor).key);
}

static void show_callers(View *view)
{
	if (!view->rows->len || !row_is_callable(&g_array_index(view->rows, Row, view->cursor)))
		return;
	RowKey key = copy_key(&g_array_index(view->rows, Row, view->cursor).key);

	g_array_append_val(view->path, key);
	move_to(view, 0);
}

static void go_back(View *view)
{
	if (!view->path->len)
		return;
	clear_key(&view->followed);
	view->followed = copy_key(&g_array_index(view->path, RowKey, view->path->len - 1));
	g_array_set_size(view->path, view->path->len - 1);
}

static void choose_next_metric(View *view)
{
	Ranking *ranking = ranking_of(view);

	if (!ranking)
		return;
	ranking_set_metric(ranking, (ranking->metric + 1) % ranking->profile->metrics->len);
	g_free(view->metric);
	view->metric = g_strdup(profile_metric_name(ranking->profile, ranking->metric));
}

static int64_t next_time_ns(int64_t last_ns, bool is_longer)
{
	int64_t shorter_ns = last_ns;

	for (size_t i = 0; i < G_N_ELEMENTS(TIMES_NS); i++) {
		if (is_longer && TIMES_NS[i] > last_ns)
			return TIMES_NS[i];
		if (!is_longer && TIMES_NS[i] < last_ns)
			shorter_ns = TIMES_NS[i];
	}
	return shorter_ns;
}

void view_take_key(View *view, Key key, guint page)
{
	int64_t cursor = view->cursor;

	if (view->shows_help) {
		view->shows_help = false;
		return;
	}
	switch (key) {
	case KEY_UP:
	case KEY_DOWN:
		move_to(view, cursor + (key == KEY_UP ? -1 : 1));
		return;
	case KEY_PAGE_UP:
	case KEY_PAGE_DOWN:
		move_to(view, key == KEY_PAGE_UP ? cursor - page : cursor + page);
		return;
	case KEY_FIRST:
	case KEY_LAST:
		move_to(view, key == KEY_FIRST ? 0 : view->rows->len);
		return;
	case KEY_CALLERS:
		show_callers(view);
		break;
	case KEY_BACK:
		go_back(view);
		break;
	case KEY_SORT:
		view->table.by_total = !view->table.by_total;
		move_to(view, 0);
		break;
	case KEY_METRIC:
		choose_next_metric(view);
		break;
	case KEY_PAUSE:
		view->is_paused = !view->is_paused;
		return;
	case KEY_LONGER:
	case KEY_SHORTER:
		view->last_ns = next_time_ns(view->last_ns, key == KEY_LONGER);
		view->is_paused = false;
		return;
	case KEY_HELP:
		view->shows_help = true;
		return;
	case KEY_QUIT:
	case KEY_NONE:
		return;
	}
	list_rows(view);
}
