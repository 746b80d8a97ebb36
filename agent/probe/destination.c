#include "agent/probe/destination.h"

#include <elf.h>

#include "common/base/fd.h"
#include "common/unwind/code/sections.h"

enum { RELOCATIONS_PER_READ = 1024, MAX_SEARCHED_SIZE = 32 << 20, MAX_STUB_SIZE = 32 };

static const char FILLINGS[FILLING_COUNT][sizeof "memmove"] = { "memset", "memcpy", "memmove" };

Destinations destinations_new(CodeMap *map)
{
	Destinations destinations = { .map = map };

	for (size_t i = 0; i < FILLING_COUNT; i++)
		destinations.fillings[i] = symbol_address_by_name(map->image, FILLINGS[i]);
	return destinations;
}

static bool is_filling_at(const Destinations *destinations, uint64_t address)
{
	for (size_t i = 0; address && i < FILLING_COUNT; i++)
		if (destinations->fillings[i] == address)
			return true;
	return false;
}

static bool read_part(const ElfImage *image, const char *section_name, uint64_t at, void *part,
                      size_t size)
{
	const ElfSection *section = elf_image_section(image, section_name);

	return section && at < section->size &&
	       fd_read_at(image->fd, part, MIN(size, section->size - at), section->offset + at);
}

static bool is_filling_named(const ElfImage *image, uint32_t name_position)
{
	char name[sizeof *FILLINGS] = { 0 };

	read_part(image, ".dynstr", name_position, name, sizeof name);
	for (size_t i = 0; i < FILLING_COUNT; i++)
		if (strncmp(name, FILLINGS[i], sizeof name) == 0)
			return true;
	return false;
}

static bool find_relocation(const ElfImage *image, const char *section, uint64_t slot,
                            Elf64_Rela *found)
{
	Elf64_Rela some[RELOCATIONS_PER_READ] = { 0 };

	for (uint64_t at = 0;
	     at < MAX_SEARCHED_SIZE && read_part(image, section, at, some, sizeof some);
	     at += sizeof some) {
		for (size_t i = 0; i < RELOCATIONS_PER_READ; i++) {
			*found = some[i];
			if (found->r_offset == slot)
				return true;
		}
	}
	return false;
}

static Destination through_slot(const Destinations *destinations, uint64_t stub)
{
	CodeMap *map = destinations->map;
	Cursor code = code_reader_at(&map->reader, stub, MAX_STUB_SIZE);
	uint64_t slot = map->arch->stub_slot(&code, stub);
	Elf64_Rela relocation;
	Elf64_Sym symbol = { 0 };

	if (!slot || !(find_relocation(map->image, ".rela.plt", slot, &relocation) ||
	               find_relocation(map->image, ".rela.dyn", slot, &relocation)))
		return (Destination){ LEADS_ELSEWHERE, 0 };
	read_part(map->image, ".dynsym", ELF64_R_SYM(relocation.r_info) * sizeof symbol, &symbol,
	          sizeof symbol);
	if (is_filling_at(destinations, relocation.r_addend) ||
	    is_filling_named(map->image, symbol.st_name))
		return (Destination){ LEADS_TO_FILLING, 0 };
	bool is_here = symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;

	return (Destination){ is_here ? LEADS_TO_ADDRESS : LEADS_ELSEWHERE, symbol.st_value };
}

Destination destination_of(const Destinations *destinations, const Inspected *jump)
{
	uint64_t target = jump->address + jump->effect.distance;
	bool is_stub = false;

	if (!has_direct_jump(&jump->effect))
		return through_slot(destinations, jump->address);
	code_sections_around(destinations->map->image, (CodeRange){ 0, UINT64_MAX }, target,
	                     &is_stub);
	if (is_stub)
		return through_slot(destinations, target);
	return (Destination){ is_filling_at(destinations, target) ? LEADS_TO_FILLING
		                                                  : LEADS_TO_ADDRESS,
		              target };
}
