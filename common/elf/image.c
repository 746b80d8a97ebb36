#include "common/elf/image.h"

#include <errno.h>
#include <gelf.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/base/units.h"

enum {
	MAX_LOAD_SEGMENTS = 256,
	MAX_SECTIONS = 1 << 16,
	MAX_SECTION_NAMES_SIZE = 4 << 20,
	MAX_SECTION_NAME_LENGTH = 64,
	MAX_NOTES_SIZE = 64 << 10,
	HASHED_PIECE_SIZE = 64 << 10,
	/* Hashing holds up the agent, so of a larger file only the two ends count. */
	MAX_HASHED_SIZE = 512 << 20,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

static void find_build_id(ElfImage *image, uint64_t offset, uint64_t size)
{
	if (image->build_id.size || size > MAX_NOTES_SIZE)
		return;
	g_autofree void *bytes = elf_image_read(image, offset, size);
	Cursor notes = cursor_over(bytes, bytes ? size : 0);

	while (cursor_remaining(&notes)) {
		uint64_t name_size = cursor_u32(&notes);
		uint64_t id_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		Cursor name = cursor_slice(&notes, (name_size + 3) / 4 * 4);
		const void *id = cursor_bytes(&notes, id_size);

		if (id && type == NT_GNU_BUILD_ID && g_str_equal(cursor_string(&name), "GNU") &&
		    id_size <= MAX_BUILD_ID_SIZE) {
			memcpy(image->build_id.bytes, id, id_size);
			image->build_id.size = id_size;
			return;
		}
		cursor_bytes(&notes, -id_size % 4);
	}
}

static bool hash_contents(ElfImage *image)
{
	g_autoptr(XXH3_state_t) state = XXH3_createState();
	g_autofree void *piece = g_malloc(HASHED_PIECE_SIZE);
	XXH128_canonical_t hash;

	XXH3_128bits_reset_withSeed(state, image->file_size);
	for (uint64_t offset = 0; offset < image->file_size; offset += HASHED_PIECE_SIZE) {
		if (offset == MAX_HASHED_SIZE / 2 && image->file_size > MAX_HASHED_SIZE)
			offset = image->file_size - MAX_HASHED_SIZE / 2;
		size_t size = MIN(HASHED_PIECE_SIZE, image->file_size - offset);
		if (!fd_read_at(image->fd, piece, size, offset))
			return false;
		XXH3_128bits_update(state, piece, size);
	}
	XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state));
	image->build_id = (BuildId){ .size = sizeof hash.digest, .is_hash = true };
	memcpy(image->build_id.bytes, hash.digest, sizeof hash.digest);
	return true;
}

/*
 * A separate debug file has no code, and its code's offset is lost. Linkers put a load segment at
 * the first offset after the one before that can be mapped to its address.
 */
static uint64_t offset_in_program(const GElf_Phdr *header, uint64_t previous_end)
{
	if (header->p_filesz || !(header->p_flags & PF_X) || !header->p_align)
		return header->p_offset;
	return previous_end + (header->p_vaddr - previous_end) % header->p_align;
}

static bool read_load_segments(ElfImage *image, Elf *elf)
{
	uint64_t previous_end = 0;
	size_t count;

	if (elf_getphdrnum(elf, &count) < 0 || count > MAX_LOAD_SEGMENTS)
		return false;
	image->load_segments = g_new(LoadSegment, count);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;

		if (!gelf_getphdr(elf, (int)i, &header))
			return false;
		LoadSegment load = { header.p_offset, header.p_vaddr, header.p_filesz,
			             header.p_flags & PF_X };
		if (header.p_type == PT_LOAD) {
			load.offset = offset_in_program(&header, previous_end);
			previous_end = load.offset + header.p_memsz;
			image->load_segments[image->load_segment_count++] = load;
		} else if (header.p_type == PT_GNU_EH_FRAME) {
			image->eh_frame_header = load;
		} else if (header.p_type == PT_NOTE) {
			find_build_id(image, header.p_offset, header.p_filesz);
		}
	}
	return true;
}

/* A program runs without section headers, so damaged ones only cost what they describe. */
static void read_sections(ElfImage *image, Elf *elf)
{
	size_t count, names_index;
	GElf_Shdr header;

	if (elf_getshdrnum(elf, &count) < 0 || elf_getshdrstrndx(elf, &names_index) < 0 ||
	    !gelf_getshdr(elf_getscn(elf, names_index), &header) ||
	    header.sh_size > MAX_SECTION_NAMES_SIZE)
		return;
	g_autofree void *name_bytes = elf_image_read(image, header.sh_offset, header.sh_size);
	size_t names_size = name_bytes ? header.sh_size : 0;

	image->sections = g_new(ElfSection, count);
	for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
		Cursor names = cursor_over(name_bytes, names_size);

		cursor_seek(&names, header.sh_name);
		const char *name = cursor_string(&names);
		image->sections[image->section_count++] = (ElfSection){
			.name = g_strndup(name, strnlen(name, MAX_SECTION_NAME_LENGTH)),
			.type = header.sh_type,
			.link = header.sh_link,
			.flags = header.sh_flags,
			.address = header.sh_addr,
			.offset = header.sh_offset,
			.size = header.sh_size,
		};
		if (header.sh_type == SHT_NOTE)
			find_build_id(image, header.sh_offset, header.sh_size);
	}
}

/* libelf allocates for every section as it opens a file, so the count is checked before. */
static bool has_too_many_sections(const ElfImage *image)
{
	Elf64_Ehdr header;
	Elf64_Shdr first;

	if (!fd_read_at(image->fd, &header, sizeof header, 0))
		return false;
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	return header.e_shnum == 0 && header.e_shoff != 0 &&
	       fd_read_at(image->fd, &first, sizeof first, header.e_shoff) &&
	       first.sh_size > MAX_SECTIONS;
}

static bool read_image(ElfImage *image, const char *name, GError **error)
{
	struct stat status;
	GElf_Ehdr header;

	if (fstat(image->fd, &status) < 0)
		return fail_errno(error, "cannot read %s", name);
	image->file_size = status.st_size;
	if (has_too_many_sections(image))
		return fail(error, ERROR_LIMIT, "%s has more than %s sections", name,
		            format_count(MAX_SECTIONS).text);

	elf_version(EV_CURRENT);
	g_autoptr(Elf) elf = elf_begin(image->fd, ELF_C_READ, NULL);
	if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
		return fail(error, ERROR_UNSUPPORTED, "%s is not an ELF file", name);
	if (header.e_ident[EI_DATA] != ELFDATA2LSB)
		return fail(error, ERROR_UNSUPPORTED, "%s is a big-endian ELF file", name);
	image->machine = header.e_machine;
	image->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	image->entry = header.e_entry;
	if (!read_load_segments(image, elf))
		return fail(error, ERROR_CORRUPT, "%s has damaged program headers", name);
	read_sections(image, elf);
	if (!image->build_id.size && !hash_contents(image))
		return fail_errno(error, "cannot read %s", name);
	return true;
}

ElfImage *elf_image_new(int fd, const char *name, GError **error)
{
	g_autoptr(ElfImage) image = g_new0(ElfImage, 1);

	image->fd = fd;
	return read_image(image, name, error) ? g_steal_pointer(&image) : NULL;
}

ElfImage *elf_image_open(const char *path, GError **error)
{
	int fd = fd_open_regular(path);

	if (fd >= 0)
		return elf_image_new(fd, path, error);
	if (errno == EINVAL)
		g_set_error(error, STACKTAP_ERROR, ERROR_UNSUPPORTED, "%s is not a regular file",
		            path);
	else
		error_set_from_errno(error, "cannot open %s", path);
	return NULL;
}

void elf_image_free(ElfImage *image)
{
	if (!image)
		return;
	fd_clear(&image->fd);
	for (size_t i = 0; i < image->section_count; i++)
		g_free(image->sections[i].name);
	g_free(image->sections);
	g_free(image->load_segments);
	g_free(image);
}

const ElfSection *elf_image_section(const ElfImage *image, const char *name)
{
	for (size_t i = 0; i < image->section_count; i++) {
		const ElfSection *section = &image->sections[i];

		if (section->type != SHT_NOBITS && g_str_equal(section->name, name))
			return section;
	}
	return NULL;
}

void *elf_image_read(const ElfImage *image, uint64_t offset, uint64_t size)
{
	if (size == 0 || offset > image->file_size || size > image->file_size - offset)
		return NULL;
	g_autofree void *buffer = g_try_malloc(size);
	if (!buffer)
		log_warning("no memory for %s of a binary, so its frames may lack names",
		            format_size(size).text);
	return buffer && fd_read_at(image->fd, buffer, size, offset) ? g_steal_pointer(&buffer)
	                                                             : NULL;
}

size_t elf_image_read_loaded(const ElfImage *image, uint64_t address, void *buffer, size_t size)
{
	for (size_t i = 0; i < image->load_segment_count; i++) {
		const LoadSegment *load = &image->load_segments[i];
		uint64_t skipped = address - load->address;

		if (skipped < load->size) {
			size = MIN(size, load->size - skipped);
			return fd_read_at(image->fd, buffer, size, load->offset + skipped) ? size
			                                                                   : 0;
		}
	}
	return 0;
}

char *build_id_to_hex(const BuildId *id)
{
	GString *hex = g_string_new(NULL);

	for (uint32_t i = 0; i < id->size; i++)
		g_string_append_printf(hex, "%02x", id->bytes[i]);
	return g_string_free(hex, FALSE);
}
