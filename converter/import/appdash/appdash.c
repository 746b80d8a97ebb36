/* Imports the appdash files that `pulumi --tracing=file:PATH` writes. */
#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "converter/import/appdash/gob.h"
#include "converter/import/appdash/pulumi.h"
#include "converter/import/importer.h"
#include "converter/import/shared/decimal.h"
#include "converter/import/shared/span_tree.h"

enum { SECOND_DIGITS = 9, ID_PARTS = 3, MAX_FIRST_TYPE = 64 };

typedef struct {
	SpanTree tree;
	Gob gob;
} Import;

typedef struct {
	uint64_t ids[ID_PARTS]; /* trace, span, parent */
	Span span;
	StringId decorator;
	GPtrArray *messages;
} Fields;

/* GDateTime has only microseconds, so the fraction is read apart. */
static int64_t parse_time(const char *text)
{
	g_autoptr(GString) whole = g_string_new(text);
	g_autoptr(GString) fraction = g_string_new("0");
	const char *point = strchr(text, '.');
	int64_t ns = 0;

	if (point) {
		gssize length = 1 + (gssize)strspn(point + 1, "0123456789");

		g_string_append_len(fraction, point, length);
		g_string_erase(whole, point - text, length);
	}
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole->str, NULL);
	int64_t seconds = time ? g_date_time_to_unix(time) : -1;
	if (seconds < 0 || seconds >= MAX_TIME_NS / NS_PER_SECOND ||
	    !decimal_parse(fraction->str, SECOND_DIGITS, &ns))
		return NO_TIME;
	return seconds * NS_PER_SECOND + ns;
}

static void annotate(Profile *profile, Fields *fields, const char *key, const char *value)
{
	static const char *const STARTS[] = { "Span.Start", "S", "Client.Send", "Server.Recv",
		                              NULL };
	static const char *const ENDS[] = { "Span.End", "E", "Client.Recv", "Server.Send", NULL };
	Span *span = &fields->span;
	int64_t time_ns;

	if (g_str_equal(key, "Name") && !span->name)
		span->name = profile_add_string(profile, value);
	else if (g_str_equal(key, "pulumi-decorator") && !fields->decorator)
		fields->decorator = profile_add_string(profile, value);
	else if (g_str_equal(key, "Msg"))
		g_ptr_array_add(fields->messages, g_strdup(value));
	else if (g_strv_contains(STARTS, key) && (time_ns = parse_time(value)) != NO_TIME)
		span->start_ns = MIN(span->start_ns, time_ns);
	else if (g_strv_contains(ENDS, key) && (time_ns = parse_time(value)) != NO_TIME)
		span->end_ns = MAX(span->end_ns, time_ns);
}

static char *read_text(Gob *gob)
{
	Cursor bytes = gob_bytes(gob);

	return g_strndup((const char *)bytes.data, bytes.size);
}

static void read_annotation(Import *import, GobType type, Fields *fields)
{
	Gob *gob = &import->gob;
	g_autofree char *key = NULL, *value = NULL;

	for (GobField field = { .type = type }; gob_next_field(gob, &field);) {
		if (g_str_equal(field.name, "Key") && !key)
			key = read_text(gob);
		else if (g_str_equal(field.name, "Value") && !value)
			value = read_text(gob);
		else
			gob_skip(gob, field.field_type);
	}
	if (key && value)
		annotate(import->tree.profile, fields, key, value);
}

static void read_ids(Gob *gob, GobType type, uint64_t *ids)
{
	for (GobField field = { .type = type }; gob_next_field(gob, &field);) {
		if (field.number <= ID_PARTS)
			ids[field.number - 1] = gob_uint(gob);
		else
			gob_skip(gob, field.field_type);
	}
}

static StringId name_span(Profile *profile, Fields *fields)
{
	StringId name = fields->span.name;

	if (!name) {
		g_autoptr(GString) text = g_string_new("span");

		for (int i = 0; i < (fields->ids[2] ? ID_PARTS : ID_PARTS - 1); i++)
			g_string_append_printf(text, "%c%016" PRIx64, i ? '/' : '-',
			                       fields->ids[i]);
		name = profile_add_string(profile, text->str);
	}
	for (guint i = 0; i < fields->messages->len && !fields->decorator; i++) {
		g_autofree char *found =
			pulumi_decorator(profile_string(profile, name), fields->messages->pdata[i]);

		fields->decorator = profile_add_string(profile, found);
	}
	return span_decorate(profile, name, fields->decorator);
}

/* The file's nesting says who the parent is, so spans are just numbered. Gives the number. */
static uint64_t read_span(Import *import, GobType type, uint64_t parent)
{
	Gob *gob = &import->gob;
	g_autoptr(GPtrArray) messages = g_ptr_array_new_with_free_func(g_free);
	Fields fields = { .span = { .id = import->tree.spans->len + 1,
		                    .parent = parent,
		                    .start_ns = MAX_TIME_NS,
		                    .end_ns = NO_TIME },
		          .messages = messages };
	GobType element;

	for (GobField field = { .type = type }; gob_next_field(gob, &field);) {
		if (g_str_equal(field.name, "ID"))
			read_ids(gob, field.field_type, fields.ids);
		else if (!g_str_equal(field.name, "Annotations"))
			gob_skip(gob, field.field_type);
		else
			for (uint64_t left = gob_uint(gob);
			     gob_next_element(gob, field.field_type, &left, &element);)
				read_annotation(import, element, &fields);
	}
	fields.span.name = name_span(import->tree.profile, &fields);
	if (!gob->cursor.failed && !span_tree_add(&import->tree, &fields.span))
		gob->cursor.failed = true;
	return fields.span.id;
}

static void read_trees(Import *import, GobType list, uint64_t parent, unsigned depth)
{
	Gob *gob = &import->gob;
	GobType type;

	/* One level too many is read, for the span tree to refuse. */
	if (depth > MAX_SPAN_DEPTH)
		gob->cursor.failed = true;
	for (uint64_t left = gob_uint(gob); gob_next_element(gob, list, &left, &type);) {
		uint64_t id = parent;

		for (GobField field = { .type = type }; gob_next_field(gob, &field);) {
			if (g_str_equal(field.name, "Span"))
				id = read_span(import, field.field_type, parent);
			else if (g_str_equal(field.name, "Sub"))
				read_trees(import, field.field_type, id, depth + 1);
			else
				gob_skip(gob, field.field_type);
		}
	}
}

static bool read_appdash(Input *input, Profile *profile, GError **error)
{
	g_autoptr(GBytes) bytes = input_load(input, error);
	g_autoptr(GError) problem = NULL;
	Import import;

	if (!bytes)
		return false;
	span_tree_init(&import.tree, input, profile);
	GobField field = { .type = gob_init(&import.gob, cursor_over(g_bytes_get_data(bytes, NULL),
		                                                     g_bytes_get_size(bytes))) };
	/* The field after this one only repeats every subtree. */
	if (gob_next_field(&import.gob, &field) && g_str_equal(field.name, "Trace"))
		read_trees(&import, field.field_type, 0, 0);
	if (import.gob.cursor.failed)
		g_set_error(&problem, STACKTAP_ERROR, ERROR_CORRUPT,
		            "%s is damaged or cut short at byte %s", input->name,
		            format_count(import.gob.cursor.position).text);
	bool is_read = span_tree_finish(&import.tree, problem, error);
	gob_clear(&import.gob);
	span_tree_clear(&import.tree);
	return is_read;
}

/* The stream starts by defining the store's type, whose name follows its length. */
static bool recognizes_appdash(const uint8_t *start, size_t size)
{
	static const char NAME[] = "\x0fmemoryStoreData";

	return memmem(start, MIN(size, MAX_FIRST_TYPE), NAME, strlen(NAME)) != NULL;
}

const Importer appdash_importer = {
	.name = "appdash (Pulumi)",
	.recognizes = recognizes_appdash,
	.read_file = read_appdash,
};
