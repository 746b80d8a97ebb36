/* Compressed sections: those with SHF_COMPRESSED, and the older ones that are named .zdebug_*. */
#pragma once

#include "common/base/cursor.h"
#include "common/elf/image.h"

/* So many zeros follow an inflated section, beyond its size. */
enum { SECTION_PADDING = 16 };

typedef struct {
	enum { PACKED_BY_ZLIB = 1, PACKED_BY_ZSTD = 2 } method;
	uint64_t size; /* when inflated */
	Cursor stream;
} PackedSection;

/* True if the stream gives exactly `size` bytes. The converter has a faster one than the agent. */
typedef bool (*ZlibDecoder)(const void *stream, size_t stream_size, void *output, size_t size);

bool elf_section_is_packed(const ElfSection *section);

/* `stored` is the section as it lies in the file. */
PackedSection packed_section_read(const ElfImage *image, const ElfSection *section, Cursor stored);

/* NULL, with errno set to ENOMEM, or to EINVAL if it is damaged or larger than `limit`. */
GBytes *packed_section_inflate(PackedSection packed, uint64_t limit, ZlibDecoder decode_zlib);

/* Reads a compressed section from its file, and inflates it as above. */
GBytes *elf_section_inflate(const ElfImage *image, const ElfSection *section, size_t limit);
