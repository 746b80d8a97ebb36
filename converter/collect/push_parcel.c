#include "converter/collect/push_parcel.h"

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "converter/streams/json_writer.h"

#define NAME_LABEL "__name__"

static void put_object(JsonWriter *json, const char *key, const char *value, const char *second_key,
                       const char *second_value)
{
	json_open_object(json, NULL);
	json_put_text(json, key, value);
	json_put_text(json, second_key, second_value);
	json_close_object(json);
}

static void put_label(void *name, void *value, void *json)
{
	put_object(json, "name", name, "value", value);
}

static char *make_body(const char *name, GHashTable *labels, GBytes *pprof)
{
	g_autofree char *id = g_uuid_string_random();
	g_autofree char *profile =
		g_base64_encode(g_bytes_get_data(pprof, NULL), g_bytes_get_size(pprof));
	GString *body = g_string_new(NULL);
	g_autoptr(JsonWriter) json = json_writer_new(body, JSON_PRINTABLE);

	json_open_object(json, NULL);
	json_open_list(json, "series");
	json_open_object(json, NULL);
	json_open_list(json, "labels");
	put_label(NAME_LABEL, (char *)name, json);
	g_hash_table_foreach(labels, put_label, json);
	json_close_list(json);
	json_open_list(json, "samples");
	put_object(json, "ID", id, "rawProfile", profile);
	json_close_list(json);
	json_close_object(json);
	json_close_list(json);
	json_close_object(json);
	return g_string_free(body, FALSE);
}

/* A gzip stream ends with it. */
static uint32_t inflated_size(GBytes *gzip)
{
	Cursor cursor = cursor_over(g_bytes_get_data(gzip, NULL), g_bytes_get_size(gzip));

	cursor_seek(&cursor, cursor.size - sizeof(uint32_t));
	return cursor_u32(&cursor);
}

static void add_label_size(void *name, void *value, void *size)
{
	*(size_t *)size += strlen(name) + strlen(value);
}

size_t push_parcel_cost(const char *name, GHashTable *labels, GBytes *pprof)
{
	size_t size = inflated_size(pprof) + strlen(NAME_LABEL) + strlen(name);

	g_hash_table_foreach(labels, add_label_size, &size);
	return size;
}

PushParcel *push_parcel_new(const char *name, GHashTable *labels, GBytes *pprof)
{
	PushParcel *parcel = g_new(PushParcel, 1);
	const char *service = g_hash_table_lookup(labels, "service_name");
	const char *host = g_hash_table_lookup(labels, "host");

	*parcel = (PushParcel){ .title = g_strjoin(" on ", service, host, NULL),
		                .body = make_body(name, labels, pprof),
		                .cost = push_parcel_cost(name, labels, pprof),
		                .made_ns = monotonic_ns() };
	parcel->body_size = strlen(parcel->body);
	return parcel;
}

void push_parcel_free(PushParcel *parcel)
{
	if (!parcel)
		return;
	g_free(parcel->title);
	g_free(parcel->body);
	g_free(parcel);
}
