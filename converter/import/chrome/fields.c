#include "converter/import/chrome/fields.h"

#include "converter/import/shared/span_tree.h"

enum { US_TO_NS_DIGITS = 3 };

static StringId read_string(const FieldReader *reader)
{
	return profile_add_string(reader->profile, json_text(reader->json));
}

/* Some writers give every number a point. */
static StringId read_id(const FieldReader *reader)
{
	bool is_number = json_peek(reader->json) == JSON_NUMBER;
	const char *text = json_text(reader->json);
	g_autofree char *whole = is_number && text && g_str_has_suffix(text, ".0")
	                                 ? g_strndup(text, strlen(text) - strlen(".0"))
	                                 : NULL;

	return profile_add_string(reader->profile, whole ?: text);
}

/* Chrome sorts its keys, so the phase and the name come late. */
static bool may_be(const Fields *fields, char phase)
{
	return !fields->phase || fields->phase == phase;
}

static void read_arguments(const FieldReader *reader, Fields *fields)
{
	json_for_each_key (reader->json, key) {
		if (g_str_equal(key, "name") && may_be(fields, 'M'))
			fields->given_name = read_string(reader);
		else if (g_str_equal(key, "data") && !fields->v8)
			fields->v8 = v8_events_read_data(reader->v8_events);
	}
}

static void read_field(const FieldReader *reader, const char *key, Fields *fields)
{
	JsonReader *json = reader->json;

	if (g_str_equal(key, "ph")) {
		fields->phase = *(json_text(json) ?: "");
	} else if (g_str_equal(key, "name")) {
		fields->name = read_string(reader);
	} else if (g_str_equal(key, "pid")) {
		fields->task.pid = read_id(reader);
	} else if (g_str_equal(key, "tid")) {
		fields->task.tid = read_id(reader);
	} else if (g_str_equal(key, "ts")) {
		fields->time_ns = json_scaled(json, US_TO_NS_DIGITS, ABSENT);
	} else if (g_str_equal(key, "dur") ||
	           (g_str_equal(key, "tdur") && fields->duration_ns == ABSENT)) {
		fields->duration_ns = json_scaled(json, US_TO_NS_DIGITS, ABSENT);
	} else if (g_str_equal(key, "cat")) {
		fields->operation += 3 * span_id(json_text(json));
	} else if (g_str_equal(key, "id")) {
		fields->id = span_id(json_text(json));
		fields->operation += fields->id;
	} else if (g_str_equal(key, "id2")) {
		json_for_each_key (json, scope)
			fields->operation += span_id(json_text(json));
	} else if (g_str_equal(key, "args")) {
		read_arguments(reader, fields);
	} else if (g_str_equal(key, "sf") && may_be(fields, 'P')) {
		fields->node = own_samples_read_node(reader->own_samples);
	} else if (g_str_equal(key, "stack") && may_be(fields, 'P')) {
		fields->node = own_samples_read_stack(reader->own_samples);
	} else if (g_str_equal(key, "weight")) {
		fields->weight = json_int(json, 1);
	}
}

Fields chrome_fields_read(const FieldReader *reader)
{
	Fields fields = { .time_ns = ABSENT, .duration_ns = ABSENT, .weight = 1 };

	json_for_each_key (reader->json, key)
		read_field(reader, key, &fields);
	return fields;
}
