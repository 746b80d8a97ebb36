#include "agent/runtime/go/labels.h"

#include <elf.h>

#define CUT_MARK "…"

G_STATIC_ASSERT(sizeof(struct go_text) == sizeof(struct runtime_frame));

typedef struct {
	char *key;
	char *value;
} Label;

/* Any other memory may have changed since the sample. */
static bool read_constant(const GoConstants *constants, uint64_t address, char *to, size_t size)
{
	const ElfImage *image = constants->image;

	address -= constants->bias;
	for (size_t i = 0; i < image->section_count; i++) {
		const ElfSection *section = &image->sections[i];

		if ((section->flags & (SHF_ALLOC | SHF_WRITE)) == SHF_ALLOC &&
		    size <= section->size && address - section->address <= section->size - size)
			return elf_image_read_loaded(image, address, to, size) == size;
	}
	return false;
}

static char *make_text(const char *bytes, size_t size, bool is_cut)
{
	if (!is_cut)
		return g_utf8_make_valid(bytes, (gssize)size);
	/* The last character may have lost its end. */
	const char *last = g_utf8_find_prev_char(bytes, bytes + size) ?: bytes;
	g_autofree char *text = g_utf8_make_valid(bytes, last - bytes);

	return g_strconcat(text, CUT_MARK, NULL);
}

static char *read_text(Cursor *texts, const GoConstants *constants)
{
	const struct go_text *text = cursor_bytes(texts, sizeof *text);
	char buffer[GO_MAX_TEXT_SIZE];
	const char *bytes = NULL;

	if (!text)
		return NULL;
	size_t size = go_text_kept_size(text);

	if (!text->address)
		bytes = cursor_bytes(texts, go_text_frames(size) * sizeof(struct runtime_frame));
	else if (read_constant(constants, text->address, buffer, size))
		bytes = buffer;
	return bytes ? make_text(bytes, size, size < text->size) : NULL;
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp(((const Label *)left)->key, ((const Label *)right)->key);
}

/* Takes over both, which may be NULL. */
static void add_label(GPtrArray *labels, char *key, char *value)
{
	/* pprof takes an empty one for none as well. */
	if (!key || !*key || !value || !*value) {
		g_free(key);
		g_free(value);
		return;
	}
	g_ptr_array_add(labels, key);
	g_ptr_array_add(labels, value);
}

static void end_labels(GPtrArray *labels)
{
	/* Each map has its own order, and equal sets are to be one record of the trace. */
	if (labels->len)
		qsort(labels->pdata, labels->len / 2, sizeof(Label), compare_labels);
	g_ptr_array_add(labels, NULL);
}

void go_labels_read(Cursor texts, const GoConstants *constants, GPtrArray *labels)
{
	g_ptr_array_set_size(labels, 0);
	while (cursor_remaining(&texts)) {
		char *key = read_text(&texts, constants);

		add_label(labels, key, read_text(&texts, constants));
	}
	end_labels(labels);
}

static char *take_text(const struct go_text *text, const char **bytes)
{
	size_t size = go_text_kept_size(text);

	*bytes += size;
	return make_text(*bytes - size, size, size < text->size);
}

const char *go_labels_make(const struct go_text *texts, size_t count, const char *bytes,
                           GPtrArray *labels)
{
	g_ptr_array_set_size(labels, 0);
	for (size_t i = 0; i + 1 < count; i += 2) {
		char *key = take_text(&texts[i], &bytes);

		add_label(labels, key, take_text(&texts[i + 1], &bytes));
	}
	end_labels(labels);
	return bytes;
}
