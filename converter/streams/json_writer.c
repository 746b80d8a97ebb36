#include "converter/streams/json_writer.h"

#include <string.h>
#include <yajl/yajl_gen.h>

#include "common/base/text.h"
#include "converter/streams/gzip_stream.h"

enum { BATCH_SIZE = 64 << 10 };

struct JsonWriter {
	yajl_gen generator;
	JsonStyle style;
	GString *text;    /* the caller's, or the next batch for `out` */
	FILE *out;        /* may be NULL */
	GzipStream *gzip; /* likewise */
	bool breaks_line;
};

static void flush(JsonWriter *json)
{
	if (json->gzip)
		gzip_stream_write(json->gzip, json->text->str, json->text->len);
	else
		fwrite(json->text->str, 1, json->text->len, json->out);
	g_string_truncate(json->text, 0);
}

static void take_output(void *context, const char *piece, size_t size)
{
	JsonWriter *json = context;

	if (json->breaks_line && *piece != ',') {
		g_string_append_c(json->text, '\n');
		json->breaks_line = false;
	}
	/* Most pieces are a few bytes, for which this inline call is the faster. */
	for (size_t i = 0; i < size; i++)
		g_string_append_c(json->text, piece[i]);
	if (json->text->len >= BATCH_SIZE && json->out)
		flush(json);
}

/* YAJL escapes ASCII controls. The others, which also steer a terminal, are escaped here. */
static void take_raw_output(void *context, const char *piece, size_t size)
{
	for (const char *at = piece; at < piece + size; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);
		char escape[sizeof "\\uffff"];

		if (c > '~' && c <= 0xffff && !g_unichar_isprint(c))
			take_output(context, escape,
			            g_snprintf(escape, sizeof escape, "\\u%04x", c));
		else
			take_output(context, at, g_utf8_next_char(at) - at);
	}
}

JsonWriter *json_writer_new(GString *text, JsonStyle style)
{
	JsonWriter *json = g_new(JsonWriter, 1);

	*json = (JsonWriter){ yajl_gen_alloc(NULL), style, .text = text };
	yajl_gen_config(json->generator, yajl_gen_beautify, style == JSON_INDENTED);
	yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
	yajl_gen_config(json->generator, yajl_gen_print_callback,
	                style == JSON_INDENTED ? take_raw_output : take_output, json);
	return json;
}

JsonWriter *json_writer_new_to_file(FILE *out, JsonStyle style, bool compress)
{
	JsonWriter *json = json_writer_new(g_string_new(NULL), style);

	json->out = out;
	json->gzip = compress ? gzip_stream_open(out) : NULL;
	return json;
}

void json_writer_free(JsonWriter *json)
{
	if (!json)
		return;
	if (json->out) {
		if (json->style != JSON_INDENTED)
			g_string_append_c(json->text, '\n');
		flush(json);
		gzip_stream_close(json->gzip);
		g_string_free(json->text, TRUE);
	}
	yajl_gen_free(json->generator);
	g_free(json);
}

static void add_string(JsonWriter *json, const char *text)
{
	size_t plain = 0;

	while (text[plain] >= ' ' && text[plain] <= '~')
		plain++;
	if (!text[plain]) {
		yajl_gen_string(json->generator, (const unsigned char *)text, plain);
		return;
	}
	g_autofree char *spelled =
		json->style == JSON_INDENTED ? g_utf8_make_valid(text, -1) : text_printable(text);
	yajl_gen_string(json->generator, (const unsigned char *)spelled, strlen(spelled));
}

/* YAJL cannot be told what to escape, but it takes a number in any spelling. */
static void add_string_in_markup(JsonWriter *json, const char *text)
{
	g_autofree char *printable = text_printable(text);
	g_autoptr(GString) quoted = g_string_new("\"");

	for (const char *at = printable; *at; at++) {
		if (strchr("\"\\<>&", *at))
			g_string_append_printf(quoted, "\\u%04x", *at);
		else
			g_string_append_c(quoted, *at);
	}
	g_string_append_c(quoted, '"');
	yajl_gen_number(json->generator, quoted->str, quoted->len);
}

static void add_key(JsonWriter *json, const char *key)
{
	if (key)
		add_string(json, key);
}

void json_open_object(JsonWriter *json, const char *key)
{
	add_key(json, key);
	yajl_gen_map_open(json->generator);
}

void json_close_object(JsonWriter *json)
{
	yajl_gen_map_close(json->generator);
}

void json_open_list(JsonWriter *json, const char *key)
{
	add_key(json, key);
	yajl_gen_array_open(json->generator);
}

void json_close_list(JsonWriter *json)
{
	yajl_gen_array_close(json->generator);
}

void json_put_null(JsonWriter *json, const char *key)
{
	add_key(json, key);
	yajl_gen_null(json->generator);
}

void json_put_flag(JsonWriter *json, const char *key, bool flag)
{
	add_key(json, key);
	yajl_gen_bool(json->generator, flag);
}

void json_put_text(JsonWriter *json, const char *key, const char *text)
{
	add_key(json, key);
	if (json->style == JSON_IN_MARKUP)
		add_string_in_markup(json, text);
	else
		add_string(json, text);
}

void json_put_scaled(JsonWriter *json, const char *key, int64_t value, int scale)
{
	char text[32], *end = text + sizeof text, *start = end;
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

	for (; scale && rest % 10 == 0; scale--)
		rest /= 10;
	for (int place = 0; rest || place <= scale; place++, rest /= 10) {
		if (scale && place == scale)
			*--start = '.';
		*--start = (char)('0' + rest % 10);
	}
	if (value < 0)
		*--start = '-';
	add_key(json, key);
	yajl_gen_number(json->generator, start, end - start);
}

void json_put_rounded(JsonWriter *json, const char *key, double value, int digits)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	add_key(json, key);
	yajl_gen_number(json->generator, text,
	                g_snprintf(text, sizeof text, "%.*g", digits, value));
}

void json_break_line(JsonWriter *json)
{
	json->breaks_line = true;
}
