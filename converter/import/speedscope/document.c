#include "converter/import/speedscope/document.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "converter/import/shared/decimal.h"
#include "converter/import/shared/interval.h"
#include "converter/profile/speedscope_format.h"

enum { MAX_LANES = 100 * 1000 };

static void lane_clear(void *data)
{
	Lane *lane = data;

	g_array_unref(lane->nodes);
	g_array_unref(lane->values);
	g_array_unref(lane->times);
}

void speedscope_document_init(Document *document, JsonReader *json, Profile *profile)
{
	*document =
		(Document){ json, profile, .frames = g_array_new(FALSE, FALSE, sizeof(SharedFrame)),
		            .lanes = g_array_new(FALSE, FALSE, sizeof(Lane)) };
	g_array_set_clear_func(document->lanes, lane_clear);
	frame_tree_init(&document->tree);
}

void speedscope_document_clear(Document *document)
{
	g_array_unref(document->frames);
	g_array_unref(document->lanes);
	frame_tree_clear(&document->tree);
}

static StringId read_string(const Document *document)
{
	return profile_add_string(document->profile, json_text(document->json));
}

static uint32_t read_unsigned(const Document *document)
{
	int64_t number = json_int(document->json, 0);

	return number > 0 && number <= UINT32_MAX ? number : 0;
}

/* 0 for what is no number, such as the null that JavaScript writes for NaN. */
static long double read_value(const Document *document)
{
	const char *text = json_text(document->json) ?: "";
	int64_t whole;

	if (!strpbrk(text, ".eE") && decimal_parse(text, 0, &whole))
		return whole;
	double number = g_ascii_strtod(text, NULL);

	return isnan(number) ? 0 : CLAMP(number, -DBL_MAX, DBL_MAX);
}

static void read_values(Document *document, GArray *values, uint64_t *count)
{
	json_for_each_item (document->json) {
		long double value = read_value(document);

		if (json_has_room(document->json, (*count)++, MAX_TREE_SAMPLES, "samples"))
			g_array_append_val(values, value);
	}
}

static void add_node(Document *document, Lane *lane, uint32_t node)
{
	if (json_check(document->json, NULL) &&
	    json_has_room(document->json, document->node_count++, MAX_TREE_SAMPLES,
	                  "samples and events"))
		g_array_append_val(lane->nodes, node);
}

static uint32_t descend(Document *document, uint32_t parent, int64_t frame)
{
	FrameTree *tree = &document->tree;

	if (frame < 0 || frame > MAX_TREE_NODES)
		frame = MAX_TREE_NODES; /* past all that can be defined */
	if (!json_has_room(document->json, tree->ids.count, MAX_TREE_NODES, "distinct stacks"))
		return 0;
	uint32_t node = frame_tree_index(tree, (uint64_t)(frame + 1) << 32 | parent);

	*frame_tree_node(tree, node) = (TreeNode){ parent, frame + 1, .is_defined = true };
	return node;
}

static uint32_t read_stack(Document *document)
{
	uint32_t node = 0;

	json_for_each_item (document->json)
		node = descend(document, node, json_int(document->json, -1));
	return node;
}

static void read_samples(Document *document, Lane *lane)
{
	json_for_each_item (document->json)
		add_node(document, lane, read_stack(document));
}

static void read_events(Document *document, Lane *lane)
{
	JsonReader *json = document->json;
	long double last = -INFINITY;
	uint32_t node = 0;

	lane->is_evented = true;
	json_for_each_item (json) {
		const TreeNode open = *frame_tree_node(&document->tree, node);
		long double at = last;
		int64_t frame = -1;
		char type = '\0';

		json_for_each_key (json, key) {
			if (g_str_equal(key, "type"))
				type = *(json_text(json) ?: "");
			else if (g_str_equal(key, "at"))
				at = read_value(document);
			else if (g_str_equal(key, "frame"))
				frame = json_int(json, -1);
		}
		bool closes = type == 'C' && node && frame == open.frame - 1;

		if (at < last || isinf(at) || (type != 'O' && !closes))
			lane->is_cut_short = true;
		if (lane->is_cut_short) {
			document->stray_events += json_check(json, NULL);
			continue;
		}
		node = closes ? open.parent : descend(document, node, frame);
		add_node(document, lane, node);
		if (json_check(json, NULL))
			g_array_append_val(lane->values, at);
		last = at;
	}
}

static void read_own_lane_facts(Document *document, Lane *lane)
{
	json_for_each_key (document->json, key) {
		if (g_str_equal(key, "pid"))
			lane->thread.pid = read_unsigned(document);
		else if (g_str_equal(key, "tid"))
			lane->thread.tid = read_unsigned(document);
		else if (g_str_equal(key, "process"))
			lane->thread.process_name = read_string(document);
		else if (g_str_equal(key, "thread"))
			lane->thread.name = read_string(document);
		else if (g_str_equal(key, "host"))
			lane->thread.host = read_string(document);
		else if (g_str_equal(key, "time_deltas_ns"))
			read_values(document, lane->times, &document->time_count);
	}
}

static void read_lane(Document *document)
{
	Lane lane = { .nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		      .values = g_array_new(FALSE, FALSE, sizeof(long double)),
		      .times = g_array_new(FALSE, FALSE, sizeof(long double)) };

	json_for_each_key (document->json, key) {
		if (g_str_equal(key, "name"))
			lane.name = read_string(document);
		else if (g_str_equal(key, "unit"))
			lane.unit = read_string(document);
		else if (g_str_equal(key, "startValue"))
			lane.start = read_value(document);
		else if (g_str_equal(key, "endValue"))
			lane.end = read_value(document);
		else if (g_str_equal(key, "samples") && !lane.nodes->len)
			read_samples(document, &lane);
		else if (g_str_equal(key, "weights") && !lane.values->len)
			read_values(document, lane.values, &document->value_count);
		else if (g_str_equal(key, "events") && !lane.nodes->len && !lane.values->len)
			read_events(document, &lane);
		else if (g_str_equal(key, SPEEDSCOPE_OWN_KEY))
			read_own_lane_facts(document, &lane);
	}
	lane.is_cut_short |= !json_check(document->json, NULL);
	json_has_room(document->json, document->lanes->len, MAX_LANES, "profiles");
	g_array_append_val(document->lanes, lane);
}

static void read_own_frame_facts(const Document *document, SharedFrame *frame)
{
	json_for_each_key (document->json, key) {
		if (g_str_equal(key, "name"))
			frame->plain_name = read_string(document);
		else if (g_str_equal(key, "module"))
			frame->module = read_string(document);
		else if (g_str_equal(key, "discriminator"))
			frame->discriminator = read_unsigned(document);
	}
}

static void read_frames(Document *document)
{
	JsonReader *json = document->json;

	json_for_each_item (json) {
		SharedFrame frame = { 0 };

		json_for_each_key (json, key) {
			if (g_str_equal(key, "name"))
				frame.name = read_string(document);
			else if (g_str_equal(key, "file"))
				frame.file = read_string(document);
			else if (g_str_equal(key, "line"))
				frame.line = read_unsigned(document);
			else if (g_str_equal(key, "col"))
				frame.discriminator = read_unsigned(document);
			else if (g_str_equal(key, SPEEDSCOPE_OWN_KEY))
				read_own_frame_facts(document, &frame);
		}
		if (json_check(json, NULL) &&
		    json_has_room(json, document->frames->len, MAX_TREE_NODES, "frames"))
			g_array_append_val(document->frames, frame);
	}
}

static int64_t read_time(const Document *document)
{
	int64_t time_ns = json_int(document->json, 0);

	return CLAMP(time_ns, 0, MAX_TIME_NS);
}

static void read_own_facts(Document *document)
{
	OwnFacts *own = &document->own;

	json_for_each_key (document->json, key) {
		if (g_str_equal(key, "metric"))
			own->metric = read_string(document);
		else if (g_str_equal(key, "unit"))
			own->unit = read_string(document);
		else if (g_str_equal(key, "declared"))
			own->is_declared = json_bool(document->json);
		else if (g_str_equal(key, "origin_ns"))
			own->origin_ns = read_time(document);
		else if (g_str_equal(key, "start_ns"))
			own->start_ns = read_time(document);
		else if (g_str_equal(key, "end_ns"))
			own->end_ns = read_time(document);
		else if (g_str_equal(key, "period_ns"))
			own->period_ns = read_time(document);
		else if (g_str_equal(key, "whole_run"))
			own->is_whole_run = json_bool(document->json);
	}
}

void speedscope_document_read(Document *document)
{
	JsonReader *json = document->json;

	json_for_each_key (json, key) {
		if (g_str_equal(key, "name")) {
			document->name = read_string(document);
		} else if (g_str_equal(key, "exporter")) {
			document->exporter = read_string(document);
		} else if (g_str_equal(key, "activeProfileIndex")) {
			document->active_lane = read_unsigned(document);
		} else if (g_str_equal(key, SPEEDSCOPE_OWN_KEY)) {
			read_own_facts(document);
		} else if (g_str_equal(key, "profiles")) {
			json_for_each_item (json)
				read_lane(document);
		} else if (g_str_equal(key, "shared")) {
			json_for_each_key (json, member)
				if (g_str_equal(member, "frames"))
					read_frames(document);
		}
	}
}
