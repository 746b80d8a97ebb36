/* Writes large JSON documents as they are made, and puts in the commas. */
#pragma once

#include "converter/streams/gzip_stream.h"

typedef struct {
	FILE *out;
	GzipStream *gzip; /* may be NULL */
	GString *batch;
	char last;
} JsonWriter;

void json_writer_init(JsonWriter *json, FILE *out, gboolean compress);

/* Writes the rest. */
void json_writer_clear(JsonWriter *json);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JsonWriter, json_writer_clear)

/* Text that is JSON already: brackets, keys, `null`, or several of them. */
void json_put(JsonWriter *json, const char *syntax);

/* A string, in its printable form. */
void json_put_text(JsonWriter *json, const char *text);
void json_put_key(JsonWriter *json, const char *key);

/* Exactly `value` over 10 to the `scale`, which is at most 9. */
void json_put_scaled(JsonWriter *json, gint64 value, int scale);

static inline void json_put_int(JsonWriter *json, gint64 value)
{
	json_put_scaled(json, value, 0);
}

static inline void json_put_text_member(JsonWriter *json, const char *key, const char *text)
{
	json_put_key(json, key);
	json_put_text(json, text);
}

static inline void json_put_int_member(JsonWriter *json, const char *key, gint64 value)
{
	json_put_key(json, key);
	json_put_int(json, value);
}
