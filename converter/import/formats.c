#include "converter/import/formats.h"

#include "common/base/error.h"
#include "converter/import/ring.h"
#include "converter/import/stk_dump.h"

typedef struct {
	const Importer *importer;
	bool is_recording;
	bool (*dump)(const ByteSource *source, FILE *out, GError **error); /* may be NULL */
	bool (*dump_file)(Input *input, FILE *out, GError **error);        /* goes with read_file */
} InputFormat;

/* The first that recognizes an input reads it. */
static const InputFormat formats[] = {
	{ &ring_importer, .is_recording = true, .dump_file = ring_dump },
	{ &stk_importer, .is_recording = true, .dump = stk_dump },
};

static const InputFormat *recognize(const uint8_t *start, size_t size)
{
	for (size_t i = 0; size && i < G_N_ELEMENTS(formats); i++)
		if (formats[i].importer->recognizes(start, size))
			return &formats[i];
	return NULL;
}

static const InputFormat *format_of(const Input *input, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (formats[i].importer->recognizes_file &&
		    formats[i].importer->recognizes_file(input->fd))
			return &formats[i];
	const InputFormat *format = recognize(input->start, input->start_size);
	if (format)
		return format;
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].importer->name);
	g_set_error(error, STACKTAP_ERROR, ERROR_UNSUPPORTED,
	            "%s is %s; the formats that can be read are: %s", input->name,
	            input->start_size ? "not a profile in a known format" : "empty", names->str);
	return NULL;
}

const Importer *importer_choose(const Input *input, GError **error)
{
	const InputFormat *format = format_of(input, error);

	return format ? format->importer : NULL;
}

bool importer_dump(Input *input, FILE *out, GError **error)
{
	const InputFormat *format = format_of(input, error);

	if (format && format->dump_file)
		return format->dump_file(input, out, error);
	if (format && !format->dump)
		return fail(error, ERROR_UNSUPPORTED,
		            "%s (%s) has no records to print; convert it to folded stacks",
		            input->name, format->importer->name);
	return format && format->dump(&input->source, out, error);
}

bool importer_sees_recording(const uint8_t *start, size_t size)
{
	const InputFormat *format = recognize(start, size);

	return format && format->is_recording;
}
