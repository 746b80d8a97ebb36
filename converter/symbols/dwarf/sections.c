#include "converter/symbols/dwarf/sections.h"

#include <elf.h>
#include <errno.h>
#include <libdeflate.h>
#include <limits.h>

#include "common/base/error.h"
#include "common/base/parallel.h"
#include "common/elf/inflate.h"
#include "converter/symbols/dwarf/section_cache.h"

#define MAX_INFLATED_SIZE (UINT64_C(16) << 30)

static const char *const section_names[DEBUG_SECTION_COUNT] = {
	[DEBUG_INFO] = ".debug_info",         [DEBUG_LINE] = ".debug_line",
	[DEBUG_STR] = ".debug_str",           [DEBUG_RNGLISTS] = ".debug_rnglists",
	[DEBUG_RANGES] = ".debug_ranges",     [DEBUG_ABBREV] = ".debug_abbrev",
	[DEBUG_LINE_STR] = ".debug_line_str", [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
	[DEBUG_ADDR] = ".debug_addr",         [DEBUG_CU_INDEX] = ".debug_cu_index",
};

typedef struct {
	const ElfImage *image;
	GBytes *file;
	const ElfSection *headers[DEBUG_SECTION_COUNT];
	DebugSections *sections;
	bool lacks_memory[DEBUG_SECTION_COUNT];
} Loader;

const char *debug_section_name(DebugSection id)
{
	return section_names[id];
}

static const ElfSection *find_section(const ElfImage *image, DebugSection id, bool split)
{
	const char *suffix = split && id != DEBUG_CU_INDEX ? ".dwo" : "";
	g_autofree char *name = g_strconcat(section_names[id], suffix, NULL);
	g_autofree char *old_name = g_strconcat(".z", name + 1, NULL);
	const ElfSection *found = NULL;

	/* With -fdebug-types-section, type units have sections of the same name, in groups. */
	for (size_t i = 0; i < image->section_count; i++) {
		const ElfSection *section = &image->sections[i];

		if (section->type != SHT_NOBITS && section->size && !(section->flags & SHF_GROUP) &&
		    (g_str_equal(section->name, name) || g_str_equal(section->name, old_name)))
			found = section;
	}
	return found;
}

bool debug_sections_exist(const ElfImage *image)
{
	return find_section(image, DEBUG_INFO, false);
}

static bool decode_with_libdeflate(const void *stream, size_t stream_size, void *output,
                                   size_t size)
{
	struct libdeflate_decompressor *decoder = libdeflate_alloc_decompressor();
	bool is_whole = libdeflate_zlib_decompress(decoder, stream, stream_size, output, size,
	                                           NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(decoder);
	return is_whole;
}

/* Only zlib, which is slow and ends in a checksum that an entry can be checked by, is cached. */
static GBytes *unpack(const ElfImage *image, PackedSection packed, bool *lacks_memory)
{
	Cursor trailer = packed.stream;

	cursor_seek(&trailer, trailer.size - sizeof(uint32_t));
	SectionKey key = { &image->build_id, packed.size,
		           cursor_big_endian(&trailer, sizeof(uint32_t)) };
	bool is_cached = packed.method == PACKED_BY_ZLIB;
	GBytes *contents = is_cached ? section_cache_find(&key) : NULL;

	if (contents)
		return contents;
	contents = packed_section_inflate(packed, MAX_INFLATED_SIZE, decode_with_libdeflate);
	*lacks_memory = !contents && errno == ENOMEM;
	if (contents && is_cached)
		section_cache_add(&key, contents);
	return contents;
}

static GBytes *read_contents(const Loader *loader, const ElfSection *header, bool *lacks_memory)
{
	Cursor file =
		cursor_over(g_bytes_get_data(loader->file, NULL), g_bytes_get_size(loader->file));

	cursor_seek(&file, header->offset);
	Cursor stored = cursor_slice(&file, header->size);
	if (!stored.data)
		return NULL;
	if (elf_section_is_packed(header))
		return unpack(loader->image, packed_section_read(loader->image, header, stored),
		              lacks_memory);
	if (cursor_remaining(&file) >= SECTION_PADDING)
		return g_bytes_new_from_bytes(loader->file, header->offset, header->size);
	void *padded = g_malloc0(stored.size + SECTION_PADDING);

	return g_bytes_new_take(memcpy(padded, stored.data, stored.size), stored.size);
}

/* Only clang's -gembed-source puts longer strings than paths here, and those are never used. */
static GBytes *cut_to_paths(GBytes *strings)
{
	size_t size;
	const void *whole = g_bytes_get_data(strings, &size);

	if (longest_string(cursor_over(whole, size)) <= PATH_MAX)
		return strings;
	char *text = g_bytes_unref_to_data(strings, &size);

	text = g_realloc(text, size + SECTION_PADDING);
	for (size_t at = 0, length = 0; at < size; at++) {
		if (length == PATH_MAX)
			text[at] = '\0';
		length = text[at] ? length + 1 : 0;
	}
	return g_bytes_new_take(text, size);
}

static void load_section(size_t id, void *context)
{
	Loader *loader = context;
	GBytes *bytes = loader->headers[id] ? read_contents(loader, loader->headers[id],
	                                                    &loader->lacks_memory[id])
	                                    : NULL;
	size_t size;

	if (!bytes)
		return;
	if (id == DEBUG_LINE_STR)
		bytes = cut_to_paths(bytes);
	loader->sections->storage[id] = bytes;
	const char *data = g_bytes_get_data(bytes, &size);

	while ((id == DEBUG_STR || id == DEBUG_LINE_STR) && size && data[size - 1])
		size--;
	loader->sections->at[id] = cursor_over(data, size);
}

bool debug_sections_load(DebugSections *sections, const ElfImage *image, const char *path,
                         bool split, GError **error)
{
	g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(image->fd, FALSE, NULL);

	*sections = (DebugSections){ .path = g_intern_string(path) };
	if (!mapping)
		return fail_errno(error, "cannot map %s", path);
	g_autoptr(GBytes) file = g_mapped_file_get_bytes(mapping);
	Loader loader = { .image = image, .file = file, .sections = sections };

	for (DebugSection id = 0; id < DEBUG_SECTION_COUNT; id++)
		loader.headers[id] = find_section(image, id, split);
	/* Split files are small, and are already loaded side by side. */
	parallel_for(DEBUG_SECTION_COUNT, split ? 1 : MAX_THREADS_PER_FILE, load_section, &loader);
	for (DebugSection id = 0; id < DEBUG_SECTION_COUNT; id++) {
		if (loader.headers[id] && !sections->storage[id]) {
			debug_sections_clear(sections);
			if (loader.lacks_memory[id]) {
				errno = ENOMEM;
				return fail_errno(error, "cannot unpack %s", path);
			}
			return fail(error, ERROR_CORRUPT,
			            "%s is damaged: its section %s cannot be read", path,
			            loader.headers[id]->name);
		}
	}
	return true;
}

void debug_sections_clear(DebugSections *sections)
{
	for (DebugSection id = 0; id < DEBUG_SECTION_COUNT; id++)
		g_clear_pointer(&sections->storage[id], g_bytes_unref);
}

size_t longest_string(Cursor bytes)
{
	size_t longest = 0;

	while (cursor_remaining(&bytes)) {
		size_t length = strnlen((const char *)bytes.data + bytes.position,
		                        cursor_remaining(&bytes));

		longest = MAX(longest, length);
		cursor_bytes(&bytes, length + 1);
	}
	return longest;
}
