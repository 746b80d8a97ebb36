#include "converter/export/pprof/stream.h"

#include <string.h>

#include "common/base/text.h"

void pprof_stream_init(PprofStream *stream, FILE *out)
{
	*stream = (PprofStream){
		.gzip = gzip_stream_open(out),
		.packed = g_byte_array_new(),
		.string_indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	pprof_stream_string(stream, "");
}

void pprof_stream_clear(PprofStream *stream)
{
	gzip_stream_close(stream->gzip);
	g_byte_array_unref(stream->packed);
	g_hash_table_unref(stream->string_indexes);
}

void pprof_stream_write(PprofStream *stream, const Pprof__Profile *part)
{
	g_byte_array_set_size(stream->packed, pprof__profile__get_packed_size(part));
	pprof__profile__pack(part, stream->packed->data);
	gzip_stream_write(stream->gzip, stream->packed->data, stream->packed->len);
}

int64_t pprof_stream_string(PprofStream *stream, const char *text)
{
	void *index;

	if (g_hash_table_lookup_extended(stream->string_indexes, text, NULL, &index))
		return GPOINTER_TO_UINT(index);

	g_autofree char *printable = text_printable(text);
	ProtobufCBinaryData bytes = { strlen(printable), (uint8_t *)printable };
	guint count = g_hash_table_size(stream->string_indexes);

	pprof_stream_append(stream, string_table, bytes);
	g_hash_table_insert(stream->string_indexes, g_strdup(text), GUINT_TO_POINTER(count));
	return count;
}
