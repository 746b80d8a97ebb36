#include "converter/symbols/dwarf/reader.h"

#include <gelf.h>

enum { NAMES_INDEX = 1, PLACEHOLDER_INDEX, FIRST_INDEX, NAMES_SIZE = 256 };
enum { SECTION_COUNT = FIRST_INDEX + DEBUG_SECTION_COUNT };

typedef struct {
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	};
	Elf64_Shdr sections[SECTION_COUNT];
	char names[NAMES_SIZE];
	size_t names_size;
} Headers;

#define FILE_HEADER(bits) \
	(Elf##bits##_Ehdr) \
	{ \
		.e_ident = { ELFMAG0,        ELFMAG1,     ELFMAG2,   ELFMAG3, \
			     ELFCLASS##bits, ELFDATA2LSB, EV_CURRENT }, \
		.e_shoff = offsetof(Headers, sections), .e_shentsize = sizeof(Elf##bits##_Shdr), \
		.e_shnum = SECTION_COUNT, .e_shstrndx = NAMES_INDEX \
	}

static void set_section(Reader *reader, size_t index, const char *name, Cursor contents)
{
	Headers *headers = reader->headers;
	Elf_Scn *section = elf_getscn(reader->elf, index);
	GElf_Shdr header = { .sh_name = headers->names_size,
		             .sh_type = index == NAMES_INDEX ? SHT_STRTAB : SHT_PROGBITS };

	headers->names_size +=
		g_strlcpy(headers->names + header.sh_name, name, NAMES_SIZE - header.sh_name) + 1;
	/*
	 * While the section is empty, libelf does not look for its contents among the headers.
	 * Which of the two views libdw takes depends on its version.
	 */
	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);

	data->d_buf = raw->d_buf = (void *)contents.data;
	data->d_size = raw->d_size = header.sh_size = contents.size;
	gelf_update_shdr(section, &header);
}

Reader reader_open(const Cursor sections[DEBUG_SECTION_COUNT], unsigned address_size)
{
	Headers *headers = g_new0(Headers, 1);

	if (address_size == sizeof(uint32_t))
		headers->narrow = FILE_HEADER(32);
	else
		headers->wide = FILE_HEADER(64);
	headers->names_size = 1;
	elf_version(EV_CURRENT);
	Reader reader = { .elf = elf_memory((char *)headers, sizeof *headers), .headers = headers };

	set_section(&reader, NAMES_INDEX, ".shstrtab", cursor_over(headers->names, NAMES_SIZE));
	/* libdw refuses a file that has nothing but strings, which dwz can make. */
	set_section(&reader, PLACEHOLDER_INDEX, ".debug_frame", cursor_over("", 1));
	/* A package has been narrowed to one unit by now, so its index no longer fits. */
	for (DebugSection id = 0; id < DEBUG_SECTION_COUNT; id++)
		if (sections[id].size && id != DEBUG_CU_INDEX)
			set_section(&reader, FIRST_INDEX + id, debug_section_name(id),
			            sections[id]);
	reader.dwarf = dwarf_begin_elf(reader.elf, DWARF_C_READ, NULL);
	return reader;
}

void reader_clear(Reader *reader)
{
	dwarf_end(reader->dwarf);
	elf_end(reader->elf);
	g_free(reader->headers);
}
