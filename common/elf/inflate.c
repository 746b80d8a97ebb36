#include "common/elf/inflate.h"

#include <elf.h>
#include <errno.h>
#include <zlib.h>
#include <zstd.h>

enum { MAX_RATIO = 1032 }; /* the most that zlib can reach, and far above any real DWARF */

bool elf_section_is_packed(const ElfSection *section)
{
	return section->flags & SHF_COMPRESSED || g_str_has_prefix(section->name, ".zdebug_");
}

PackedSection packed_section_read(const ElfImage *image, const ElfSection *section, Cursor stored)
{
	PackedSection packed = { .method = PACKED_BY_ZLIB };
	size_t word_size = image->is_64_bit ? 8 : 4;

	if (section->flags & SHF_COMPRESSED) {
		packed.method = (uint32_t)cursor_uint(&stored, word_size);
		packed.size = cursor_uint(&stored, word_size);
		cursor_bytes(&stored, word_size); /* the alignment */
	} else {
		cursor_bytes(&stored, strlen("ZLIB"));
		packed.size = cursor_big_endian(&stored, sizeof(uint64_t));
	}
	packed.stream = cursor_slice(&stored, cursor_remaining(&stored));
	return packed;
}

static GBytes *refuse(int reason)
{
	errno = reason;
	return NULL;
}

GBytes *packed_section_inflate(PackedSection packed, uint64_t limit, ZlibDecoder decode_zlib)
{
	Cursor stream = packed.stream;
	uint64_t size = packed.size;

	if (stream.failed || size == 0 || size > limit || size / MAX_RATIO > stream.size)
		return refuse(EINVAL);
	uint8_t *output = g_try_malloc(size + SECTION_PADDING);
	if (!output)
		return refuse(ENOMEM);
	memset(output + size, 0, SECTION_PADDING);
	if ((packed.method == PACKED_BY_ZLIB &&
	     decode_zlib(stream.data, stream.size, output, size)) ||
	    (packed.method == PACKED_BY_ZSTD &&
	     ZSTD_decompress(output, size, stream.data, stream.size) == size))
		return g_bytes_new_take(output, size);
	g_free(output);
	return refuse(EINVAL);
}

static bool decode_with_zlib(const void *stream, size_t stream_size, void *output, size_t size)
{
	uLongf made = size;

	return uncompress(output, &made, stream, stream_size) == Z_OK && made == size;
}

GBytes *elf_section_inflate(const ElfImage *image, const ElfSection *section, size_t limit)
{
	if (section->size > limit)
		return NULL;
	g_autofree void *bytes = elf_image_read(image, section->offset, section->size);
	Cursor stored = cursor_over(bytes, bytes ? section->size : 0);

	return packed_section_inflate(packed_section_read(image, section, stored), limit,
	                              decode_with_zlib);
}
