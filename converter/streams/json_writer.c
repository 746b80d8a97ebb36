#include "converter/streams/json_writer.h"

#include <string.h>

#include "common/base/text.h"

enum { BATCH_SIZE = 64 << 10 };

void json_writer_init(JsonWriter *json, FILE *out, gboolean compress)
{
	*json = (JsonWriter){ out, compress ? gzip_stream_open(out) : NULL, g_string_new(NULL),
		              '[' };
}

static void flush(JsonWriter *json)
{
	if (json->gzip)
		gzip_stream_write(json->gzip, json->batch->str, json->batch->len);
	else
		fwrite(json->batch->str, 1, json->batch->len, json->out);
	g_string_truncate(json->batch, 0);
}

void json_writer_clear(JsonWriter *json)
{
	g_string_append_c(json->batch, '\n');
	flush(json);
	gzip_stream_close(json->gzip);
	g_string_free(json->batch, TRUE);
}

void json_put(JsonWriter *json, const char *syntax)
{
	if (json->batch->len >= BATCH_SIZE)
		flush(json);
	if (json->last != '[' && json->last != '{' && json->last != ':' && *syntax != ']' &&
	    *syntax != '}')
		g_string_append_c(json->batch, ',');
	g_string_append(json->batch, syntax);
	json->last = json->batch->str[json->batch->len - 1];
}

void json_put_text(JsonWriter *json, const char *text)
{
	g_autofree char *printable = text_printable(text);

	json_put(json, "\"");
	for (const char *at = printable; *at; at++) {
		if (*at == '"' || *at == '\\')
			g_string_append_c(json->batch, '\\');
		g_string_append_c(json->batch, *at);
	}
	g_string_append_c(json->batch, '"');
}

void json_put_key(JsonWriter *json, const char *key)
{
	json_put_text(json, key);
	g_string_append_c(json->batch, ':');
	json->last = ':';
}

void json_put_scaled(JsonWriter *json, gint64 value, int scale)
{
	char text[32] = "", *start = text + sizeof text - 1;
	guint64 rest = value < 0 ? -(guint64)value : (guint64)value;

	for (; scale && rest % 10 == 0; scale--)
		rest /= 10;
	for (int place = 0; rest || place <= scale; place++, rest /= 10) {
		if (scale && place == scale)
			*--start = '.';
		*--start = (char)('0' + rest % 10);
	}
	if (value < 0)
		*--start = '-';
	json_put(json, start);
}
