#include "common/elf/inflate.h"

#include <zlib.h>
#include <zstd.h>

#include "common/base/cursor.h"

enum { COMPRESSION_ZLIB = 1, COMPRESSION_ZSTD = 2 };

GBytes *elf_section_inflate(const ElfImage *image, const ElfSection *section, size_t limit)
{
	if (section->size > limit)
		return NULL;
	g_autofree void *stored = elf_image_read(image, section->offset, section->size);
	Cursor cursor = cursor_over(stored, stored ? section->size : 0);
	size_t word_size = image->is_64_bit ? 8 : 4;
	uint32_t type = (uint32_t)cursor_uint(&cursor, word_size);
	uLongf size = cursor_uint(&cursor, word_size);

	cursor_bytes(&cursor, word_size); /* the alignment */
	Cursor data = cursor_slice(&cursor, cursor_remaining(&cursor));
	if (data.failed || size == 0 || size > limit)
		return NULL;

	g_autofree void *inflated = g_malloc(size);
	if ((type == COMPRESSION_ZLIB &&
	     uncompress(inflated, &size, data.data, data.size) == Z_OK) ||
	    (type == COMPRESSION_ZSTD &&
	     ZSTD_decompress(inflated, size, data.data, data.size) == size))
		return g_bytes_new_take(g_steal_pointer(&inflated), size);
	return NULL;
}
