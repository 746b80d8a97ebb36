#include "converter/import/shared/v8/profile.h"

#include "converter/import/shared/frame_tree.h"
#include "converter/import/shared/interval.h"

enum { US_TO_NS_DIGITS = 3, SECONDS_TO_NS_DIGITS = 9 };

typedef enum { COLUMN_NODES, COLUMN_TIMES, COLUMN_LINES } Column;

V8Profile *v8_profile_new(void)
{
	V8Profile *v8 = g_new0(V8Profile, 1);

	v8->nodes = g_array_new(FALSE, FALSE, sizeof(V8Node));
	v8->links = g_array_new(FALSE, FALSE, sizeof(V8Link));
	v8->line_ticks = g_array_new(FALSE, FALSE, sizeof(V8LineTicks));
	v8->samples = g_array_new(FALSE, TRUE, sizeof(V8Sample));
	return v8;
}

void v8_profile_free(V8Profile *v8)
{
	if (!v8)
		return;
	g_array_unref(v8->nodes);
	g_array_unref(v8->links);
	g_array_unref(v8->line_ticks);
	g_array_unref(v8->samples);
	g_free(v8);
}

/* The number plus `offset`, or 0 if that is none or does not fit. */
static uint32_t read_unsigned(JsonReader *json, int offset)
{
	int64_t number = json_int(json, -1);

	return number >= 0 && number < UINT32_MAX ? number + offset : 0;
}

static int64_t read_time(JsonReader *json, int digits)
{
	int64_t time_ns = json_scaled(json, digits, 0);

	return CLAMP(time_ns, -MAX_TIME_NS / 2, MAX_TIME_NS / 2);
}

static void read_call_member(JsonReader *json, const char *key, int offset, V8CallFrame *call)
{
	if (g_str_equal(key, "functionName") && !call->name)
		call->name = g_strdup(json_text(json));
	else if (g_str_equal(key, "url") && !call->url)
		call->url = g_strdup(json_text(json));
	else if (g_str_equal(key, "lineNumber"))
		call->line = read_unsigned(json, offset);
	else if (g_str_equal(key, "columnNumber"))
		call->column = read_unsigned(json, offset);
}

static void read_line_ticks(V8Profile *v8, V8Reader *reader)
{
	JsonReader *json = reader->json;

	json_for_each_item (json) {
		V8LineTicks entry = { 0 };

		json_for_each_key (json, key) {
			if (g_str_equal(key, "line"))
				entry.line = read_unsigned(json, 0);
			else if (g_str_equal(key, "ticks"))
				entry.ticks = read_unsigned(json, 0);
		}
		if (entry.ticks &&
		    json_has_room(json, reader->line_ticks++, MAX_TREE_SAMPLES, "positionTicks"))
			g_array_append_val(v8->line_ticks, entry);
	}
}

static void add_link(V8Profile *v8, V8Reader *reader, V8Link link)
{
	if (json_has_room(reader->json, reader->links++ / 2, MAX_TREE_NODES, "nodes"))
		g_array_append_val(v8->links, link);
}

/* Gives its ID, which may come last. It recurses no deeper than JSON may nest. */
static uint32_t read_node(V8Profile *v8, V8Reader *reader)
{
	JsonReader *json = reader->json;
	g_auto(V8CallFrame) call = { 0 };
	g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	guint first_tick = 0, end_tick = 0;
	uint32_t parent = 0;
	V8Node node = { 0 };

	json_for_each_key (json, key) {
		if (g_str_equal(key, "id")) {
			node.id = read_unsigned(json, 1);
		} else if (g_str_equal(key, "parent")) {
			parent = read_unsigned(json, 1);
		} else if (g_str_equal(key, "hitCount")) {
			node.hits = read_unsigned(json, 0);
		} else if (g_str_equal(key, "callFrame")) {
			json_for_each_key (json, member)
				read_call_member(json, member, 1, &call);
		} else if (g_str_equal(key, "positionTicks")) {
			first_tick = v8->line_ticks->len;
			read_line_ticks(v8, reader);
			end_tick = v8->line_ticks->len;
		} else if (g_str_equal(key, "children")) {
			json_for_each_item (json) {
				uint32_t child = json_peek(json) == JSON_OBJECT
				                         ? read_node(v8, reader)
				                         : read_unsigned(json, 1);

				if (json_has_room(json, children->len, MAX_TREE_NODES, "nodes"))
					g_array_append_val(children, child);
			}
		} else {
			read_call_member(json, key, 0, &call);
		}
	}
	if (!node.id || !json_check(json, NULL) ||
	    !json_has_room(json, reader->nodes++, MAX_TREE_NODES, "nodes"))
		return 0;
	node.frame = v8_frame_add(reader->profile, &call);
	node.activity = v8_frame_activity(&call);
	g_array_append_val(v8->nodes, node);
	if (parent)
		add_link(v8, reader, (V8Link){ node.id, parent });
	for (guint i = 0; i < children->len; i++)
		add_link(v8, reader, (V8Link){ g_array_index(children, uint32_t, i), node.id });
	for (guint i = first_tick; i < end_tick; i++)
		g_array_index(v8->line_ticks, V8LineTicks, i).node = node.id;
	return node.id;
}

static void read_column(V8Profile *v8, V8Reader *reader, Column column)
{
	JsonReader *json = reader->json;
	guint row = 0;

	json_for_each_item (json) {
		if (row == v8->samples->len) {
			if (!json_has_room(json, reader->samples++, MAX_TREE_SAMPLES, "samples"))
				return;
			g_array_set_size(v8->samples, row + 1);
		}
		V8Sample *sample = &g_array_index(v8->samples, V8Sample, row++);

		if (column == COLUMN_NODES) {
			sample->node = read_unsigned(json, 1);
		} else if (column == COLUMN_LINES) {
			sample->line = read_unsigned(json, 0);
		} else {
			sample->time_ns = read_time(json, US_TO_NS_DIGITS);
			v8->timed_samples = row;
		}
	}
}

void v8_profile_read_member(V8Profile *v8, V8Reader *reader, const char *key)
{
	JsonReader *json = reader->json;

	if (g_str_equal(key, "nodes")) {
		json_for_each_item (json)
			read_node(v8, reader);
	} else if (g_str_equal(key, "head")) {
		v8->is_nested = true;
		read_node(v8, reader);
	} else if (g_str_equal(key, "samples")) {
		read_column(v8, reader, COLUMN_NODES);
	} else if (g_str_equal(key, "timeDeltas") || g_str_equal(key, "timestamps")) {
		read_column(v8, reader, COLUMN_TIMES);
	} else if (g_str_equal(key, "lines")) {
		read_column(v8, reader, COLUMN_LINES);
	} else if (g_str_equal(key, "startTime")) {
		v8->start_ns =
			read_time(json, v8->is_nested ? SECONDS_TO_NS_DIGITS : US_TO_NS_DIGITS);
	} else if (g_str_equal(key, "endTime")) {
		v8->end_ns =
			read_time(json, v8->is_nested ? SECONDS_TO_NS_DIGITS : US_TO_NS_DIGITS);
	} else if (g_str_equal(key, "cpuProfile") || g_str_equal(key, "profile") ||
	           g_str_equal(key, "result")) {
		json_for_each_key (json, member)
			v8_profile_read_member(v8, reader, member);
	}
}

static void append_all(GArray *array, const GArray *more)
{
	g_array_append_vals(array, more->data, more->len);
}

void v8_profile_append(V8Profile *v8, const V8Profile *chunk)
{
	append_all(v8->nodes, chunk->nodes);
	append_all(v8->links, chunk->links);
	append_all(v8->line_ticks, chunk->line_ticks);
	g_array_append_vals(v8->samples, chunk->samples->data, chunk->timed_samples);
	v8->timed_samples = v8->samples->len;
}

uint64_t v8_profile_hits(const V8Profile *v8)
{
	uint64_t hits = 0;

	for (guint i = 0; i < v8->nodes->len; i++)
		hits += g_array_index(v8->nodes, V8Node, i).hits;
	return hits;
}
