#include "converter/collect/push_request.h"

#include <yajl/yajl_gen.h>

static void put_text(yajl_gen json, const char *text)
{
	yajl_gen_string(json, (const unsigned char *)text, strlen(text));
}

static void put_object(yajl_gen json, const char *key, const char *value, const char *second_key,
                       const char *second_value)
{
	yajl_gen_map_open(json);
	put_text(json, key);
	put_text(json, value);
	put_text(json, second_key);
	put_text(json, second_value);
	yajl_gen_map_close(json);
}

static void put_label(void *name, void *value, void *json)
{
	put_object(json, "name", name, "value", value);
}

static void open_list(yajl_gen json, const char *key)
{
	put_text(json, key);
	yajl_gen_array_open(json);
}

char *push_request_make(const char *name, GHashTable *labels, GBytes *pprof)
{
	g_autofree char *id = g_uuid_string_random();
	g_autofree char *profile =
		g_base64_encode(g_bytes_get_data(pprof, NULL), g_bytes_get_size(pprof));
	yajl_gen json = yajl_gen_alloc(NULL);
	const unsigned char *text;
	size_t size;

	yajl_gen_map_open(json);
	open_list(json, "series");
	yajl_gen_map_open(json);
	open_list(json, "labels");
	put_label("__name__", (char *)name, json);
	g_hash_table_foreach(labels, put_label, json);
	yajl_gen_array_close(json);
	open_list(json, "samples");
	put_object(json, "ID", id, "rawProfile", profile);
	yajl_gen_array_close(json);
	yajl_gen_map_close(json);
	yajl_gen_array_close(json);
	yajl_gen_map_close(json);

	yajl_gen_get_buf(json, &text, &size);
	char *request = g_strndup((const char *)text, size);
	yajl_gen_free(json);
	return request;
}
