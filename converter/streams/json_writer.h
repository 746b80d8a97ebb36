/*
 * Writes every JSON document of the converter, as it is made. Each value takes its key, which is
 * NULL in a list and for the document itself.
 */
#pragma once

#include <float.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* How texts and keys are spelled. In no style can they steer a terminal. */
typedef enum {
	JSON_PRINTABLE, /* in their printable form, for a reader that shows them as they are */
	JSON_IN_MARKUP, /* the same, and texts (not keys) need no escaping in XML or HTML */
	JSON_INDENTED,  /* unchanged if they are UTF-8, in a document that people also read */
} JsonStyle;

typedef struct JsonWriter JsonWriter;

/* Appends to `text`, which is up to date after each call. */
JsonWriter *json_writer_new(GString *text, JsonStyle style);

/* Write errors stay on the FILE for its owner to check. */
JsonWriter *json_writer_new_to_file(FILE *out, JsonStyle style, bool compress);

/* A file gets the rest, and ends with a newline. */
void json_writer_free(JsonWriter *json);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonWriter, json_writer_free)

void json_open_object(JsonWriter *json, const char *key);
void json_close_object(JsonWriter *json);
void json_open_list(JsonWriter *json, const char *key);
void json_close_list(JsonWriter *json);

void json_put_null(JsonWriter *json, const char *key);
void json_put_flag(JsonWriter *json, const char *key, bool flag);
void json_put_text(JsonWriter *json, const char *key, const char *text);

/* Exactly `value` over 10 to the `scale`, which is at most 9. */
void json_put_scaled(JsonWriter *json, const char *key, int64_t value, int scale);

static inline void json_put_int(JsonWriter *json, const char *key, int64_t value)
{
	json_put_scaled(json, key, value, 0);
}

/* These two write null for NULL, "" and 0. */
static inline void json_put_known_text(JsonWriter *json, const char *key, const char *text)
{
	if (text && *text)
		json_put_text(json, key, text);
	else
		json_put_null(json, key);
}

static inline void json_put_known_int(JsonWriter *json, const char *key, int64_t value)
{
	if (value)
		json_put_int(json, key, value);
	else
		json_put_null(json, key);
}

/* With at most that many significant digits. */
void json_put_rounded(JsonWriter *json, const char *key, double value, int digits);

static inline void json_put_double(JsonWriter *json, const char *key, double value)
{
	json_put_rounded(json, key, value, DBL_DECIMAL_DIG);
}

/* What comes next begins a line. */
void json_break_line(JsonWriter *json);
