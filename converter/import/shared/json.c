/* YAJL pushes, so each piece of input is parsed into a queue of tokens, which callers pull. */
#include "converter/import/shared/json.h"

#include <string.h>
#include <yajl/yajl_parse.h>

#include "common/base/units.h"
#include "converter/import/shared/decimal.h"

/* YAJL scans an unfinished token again with each piece, so pieces grow with the token. */
enum { PIECE_SIZE = 32 << 10, MAX_PIECE_SIZE = 2 << 20 };

typedef struct {
	JsonKind kind;
	uint32_t text; /* an offset in `texts` */
	uint32_t end;  /* an offset in `piece` */
} Token;

typedef struct {
	uint64_t lines;
	uint64_t columns;
} Place;

struct JsonReader {
	const ByteSource *source;
	yajl_handle parser;
	GByteArray *piece;
	Place place;       /* of the piece's start */
	size_t unfinished; /* bytes parsed since the last token */
	unsigned depth;    /* where the parser is */
	bool has_ended;    /* nothing more will be queued */
	bool is_cut_short;
	GError *late_error; /* waits behind the queue */

	Token *tokens;
	size_t token_count;
	size_t token_room;
	size_t next;
	GString *texts;
	bool is_value_due; /* the caller was offered a value and has not touched it */
	GError *error;
};

static Place place_at(const JsonReader *json, size_t offset)
{
	const uint8_t *at = json->piece->data, *end = at + MIN(offset, json->piece->len), *newline;
	Place place = json->place;

	for (; at < end && (newline = memchr(at, '\n', end - at)); at = newline + 1)
		place = (Place){ .lines = place.lines + 1 };
	place.columns += end - at;
	return place;
}

static GError *error_at(const JsonReader *json, size_t offset, ErrorCode code, const char *cause)
{
	Place place = place_at(json, offset);

	return g_error_new(STACKTAP_ERROR, code, "%s, line %s, column %s: %s", json->source->name,
	                   format_count(place.lines + 1).text,
	                   format_count(MAX(place.columns, 1)).text, cause);
}

static void stop_parsing(JsonReader *json, ErrorCode code, const char *cause)
{
	if (!json->late_error)
		json->late_error =
			error_at(json, json->has_ended ? 0 : yajl_get_bytes_consumed(json->parser),
		                 code, cause);
	json->has_ended = true;
}

static int queue(JsonReader *json, JsonKind kind, const void *text, size_t length)
{
	if (json->token_count == json->token_room) {
		json->token_room = 2 * json->token_room + 64;
		json->tokens = g_renew(Token, json->tokens, json->token_room);
	}
	json->tokens[json->token_count++] =
		(Token){ kind, json->texts->len, yajl_get_bytes_consumed(json->parser) };
	if (text) {
		g_string_append_len(json->texts, text, (gssize)length);
		g_string_append_c(json->texts, '\0');
	}
	return true;
}

static int on_null(void *json)
{
	return queue(json, JSON_NULL, NULL, 0);
}

static int on_boolean(void *json, int value)
{
	const char *text = value ? "true" : "false";

	return queue(json, JSON_BOOLEAN, text, strlen(text));
}

static int on_number(void *json, const char *text, size_t length)
{
	return queue(json, JSON_NUMBER, text, length);
}

static int on_string(void *json, const unsigned char *text, size_t length)
{
	return queue(json, JSON_STRING, text, length);
}

static int on_key(void *json, const unsigned char *text, size_t length)
{
	return queue(json, JSON_KEY, text, length);
}

static int descend(JsonReader *json, JsonKind kind)
{
	if (++json->depth <= JSON_MAX_DEPTH)
		return queue(json, kind, NULL, 0);
	g_autofree char *cause = g_strdup_printf("values nest deeper than the limit of %s",
	                                         format_count(JSON_MAX_DEPTH).text);
	stop_parsing(json, ERROR_LIMIT, cause);
	return false;
}

static int on_object(void *json)
{
	return descend(json, JSON_OBJECT);
}

static int on_array(void *json)
{
	return descend(json, JSON_ARRAY);
}

static int on_end(void *json)
{
	((JsonReader *)json)->depth--;
	return queue(json, JSON_END, NULL, 0);
}

JsonReader *json_reader_new(const ByteSource *source)
{
	static const yajl_callbacks CALLBACKS = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	JsonReader *json = g_new(JsonReader, 1);

	*json = (JsonReader){
		.source = source,
		.parser = yajl_alloc(&CALLBACKS, NULL, json),
		.piece = g_byte_array_sized_new(PIECE_SIZE),
		.texts = g_string_new(NULL),
	};
	yajl_config(json->parser, yajl_allow_multiple_values, 1);
	yajl_config(json->parser, yajl_dont_validate_strings, 1);
	return json;
}

void json_reader_free(JsonReader *json)
{
	if (!json)
		return;
	yajl_free(json->parser);
	g_byte_array_unref(json->piece);
	g_string_free(json->texts, TRUE);
	g_clear_error(&json->late_error);
	g_clear_error(&json->error);
	g_free(json->tokens);
	g_free(json);
}

static bool read_piece(JsonReader *json)
{
	GByteArray *piece = json->piece;
	size_t size = 0;
	ssize_t count = 1;

	json->place = place_at(json, piece->len);
	g_byte_array_set_size(piece, CLAMP(json->unfinished, PIECE_SIZE, MAX_PIECE_SIZE));
	while (size < piece->len && count > 0) {
		count = json->source->read(json->source->context, piece->data + size,
		                           piece->len - size, &json->late_error);
		size += MAX(count, 0);
	}
	g_byte_array_set_size(piece, size);
	if (!json->place.lines && !json->place.columns && size >= 3 &&
	    !memcmp(piece->data, "\xef\xbb\xbf", 3))
		g_byte_array_remove_range(piece, 0, 3);
	return size && count >= 0;
}

static void parse_piece(JsonReader *json)
{
	json->token_count = json->next = 0;
	g_string_truncate(json->texts, 0);
	if (!read_piece(json)) {
		json->has_ended = true;
		json->is_cut_short = json->depth && !json->late_error;
		if (json->is_cut_short)
			stop_parsing(json, ERROR_CORRUPT, "the JSON is cut short");
		return;
	}
	if (yajl_parse(json->parser, json->piece->data, json->piece->len) != yajl_status_ok) {
		unsigned char *cause = yajl_get_error(json->parser, false, NULL, 0);

		g_strdelimit((char *)cause, "\n", '\0');
		if (g_str_has_suffix((char *)cause, "."))
			cause[strlen((char *)cause) - 1] = '\0';
		stop_parsing(json, ERROR_CORRUPT, (char *)cause);
		yajl_free_error(json->parser, cause);
	}
	json->unfinished = json->token_count
	                           ? json->piece->len - json->tokens[json->token_count - 1].end
	                           : json->unfinished + json->piece->len;
	if (json->unfinished > JSON_MAX_TOKEN) {
		g_autofree char *cause = g_strdup_printf("a value is longer than the limit of %s",
		                                         format_size(JSON_MAX_TOKEN).text);

		stop_parsing(json, ERROR_LIMIT, cause);
	}
}

JsonKind json_peek(JsonReader *json)
{
	while (json->next == json->token_count && !json->has_ended)
		parse_piece(json);
	if (json->next < json->token_count)
		return json->tokens[json->next].kind;
	if (!json->error)
		json->error = g_steal_pointer(&json->late_error);
	return JSON_NONE;
}

/* Steps over the token that json_peek() saw, and gives its text. */
static const char *take(JsonReader *json)
{
	json->is_value_due = false;
	return json->texts->str + json->tokens[json->next++].text;
}

void json_skip(JsonReader *json)
{
	size_t depth = 0;

	do {
		JsonKind kind = json_peek(json);

		if (kind == JSON_NONE || (kind == JSON_END && !depth))
			return;
		take(json);
		depth += (kind == JSON_ARRAY || kind == JSON_OBJECT) - (kind == JSON_END);
	} while (depth);
}

static bool enter(JsonReader *json, JsonKind kind)
{
	if (json_peek(json) != kind) {
		json_skip(json);
		return false;
	}
	take(json);
	return true;
}

bool json_next_item(JsonReader *json)
{
	if (json->is_value_due)
		json_skip(json);
	JsonKind kind = json_peek(json);
	if (kind == JSON_END)
		take(json);
	json->is_value_due = kind != JSON_END && kind != JSON_NONE;
	return json->is_value_due;
}

bool json_first_item(JsonReader *json)
{
	return enter(json, JSON_ARRAY) && json_next_item(json);
}

bool json_next_document(JsonReader *json)
{
	return json_next_item(json);
}

const char *json_next_key(JsonReader *json)
{
	if (!json_next_item(json))
		return NULL;
	const char *key = take(json);
	json->is_value_due = true;
	return key;
}

const char *json_first_key(JsonReader *json)
{
	return enter(json, JSON_OBJECT) ? json_next_key(json) : NULL;
}

const char *json_text(JsonReader *json)
{
	JsonKind kind = json_peek(json);

	if (kind == JSON_STRING || kind == JSON_NUMBER || kind == JSON_BOOLEAN)
		return take(json);
	json_skip(json);
	return NULL;
}

int64_t json_scaled(JsonReader *json, int scale, int64_t fallback)
{
	const char *text = json_text(json);
	int64_t value;

	return text && decimal_parse(text, scale, &value) ? value : fallback;
}

double json_double(JsonReader *json, double fallback)
{
	bool is_number = json_peek(json) == JSON_NUMBER;
	const char *text = json_text(json);

	return is_number ? g_ascii_strtod(text, NULL) : fallback;
}

bool json_bool(JsonReader *json)
{
	return g_strcmp0(json_text(json), "true") == 0;
}

void json_fail(JsonReader *json, ErrorCode code, const char *format, ...)
{
	va_list arguments;

	if (json->error)
		return;
	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	json->error =
		error_at(json, json->next ? json->tokens[json->next - 1].end : 0, code, cause);
	json->next = json->token_count;
	json->has_ended = true;
	json->is_cut_short = false;
}

bool json_has_room(JsonReader *json, uint64_t count, uint64_t limit, const char *things)
{
	if (count >= limit)
		json_fail(json, ERROR_LIMIT,
		          "there are more %s than the limit of %s; trace for less long", things,
		          format_count(limit).text);
	return count < limit;
}

bool json_check(const JsonReader *json, GError **error)
{
	if (json->error && error)
		*error = g_error_copy(json->error);
	return !json->error;
}

bool json_is_cut_short(const JsonReader *json)
{
	return json->error && json->is_cut_short;
}
