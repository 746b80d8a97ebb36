/*
 * Reads JSON as a stream, in constant memory, for importers that descend into what they know:
 *
 *	while (json_next_document(json))
 *		json_for_each_key (json, key)
 *			if (g_str_equal(key, "times"))
 *				json_for_each_item (json)
 *					add(json_int(json, 0));
 *	return json_check(json, error);
 *
 * A value that is not read, or is of another kind than was asked for, is skipped. After a failure
 * every loop ends, so check once. Leave a loop early only by json_fail(), or to stop for good.
 * Keys and texts are good until the next call. They may not be UTF-8, and end at a \u0000.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/byte_source.h"
#include "common/base/error.h"

enum { JSON_MAX_DEPTH = 1000, JSON_MAX_TOKEN = 16 << 20 };

typedef enum {
	JSON_NONE, /* the input has ended or failed */
	JSON_NULL,
	JSON_BOOLEAN,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT,
	JSON_KEY,
	JSON_END, /* of an array or an object */
} JsonKind;

typedef struct JsonReader JsonReader;

/* A byte order mark is skipped. `source` must outlive the reader. */
JsonReader *json_reader_new(const ByteSource *source);
void json_reader_free(JsonReader *json);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonReader, json_reader_free)

/* Whether another value follows at the top level. */
bool json_next_document(JsonReader *json);

/* The kind of the value that comes next. */
JsonKind json_peek(JsonReader *json);

#define json_for_each_key(json, key) \
	for (const char *(key) = json_first_key(json); (key); (key) = json_next_key(json))
const char *json_first_key(JsonReader *json);
const char *json_next_key(JsonReader *json);

#define json_for_each_item(json) \
	for (bool has_item = json_first_item(json); has_item; has_item = json_next_item(json))
bool json_first_item(JsonReader *json);
bool json_next_item(JsonReader *json);

/* A string, a number as it is written, "true" or "false". NULL for anything else. */
const char *json_text(JsonReader *json);

/*
 * A number, bare or in a string, times 10 to the `scale` and rounded. It never passes through a
 * double, so every digit counts. `fallback` if it is no number or does not fit.
 */
int64_t json_scaled(JsonReader *json, int scale, int64_t fallback);

static inline int64_t json_int(JsonReader *json, int64_t fallback)
{
	return json_scaled(json, 0, fallback);
}

double json_double(JsonReader *json, double fallback);

/* Whether the value is `true`. */
bool json_bool(JsonReader *json);

void json_skip(JsonReader *json);

/* Ends the reading with "NAME, line 3, column 7: " and this text, unless it has failed before. */
void json_fail(JsonReader *json, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Whether one more of `things` than `count` is within the limit. If not, the reading fails. */
bool json_has_room(JsonReader *json, uint64_t count, uint64_t limit, const char *things);

/* False once the reading has come upon a failure. Bad syntax is ERROR_CORRUPT. */
bool json_check(const JsonReader *json, GError **error);

/* Whether the failure is that the input ends inside a value. */
bool json_is_cut_short(const JsonReader *json);
