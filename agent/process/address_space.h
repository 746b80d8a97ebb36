/* The executable mappings of one process, sorted and apart. */
#pragma once

#include "agent/process/module.h"

typedef struct {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	HostModule *module;
	int64_t mapped_ns; /* 0 if it was found in place */
	bool replaced_other_code;
} Mapping;

typedef struct {
	ModuleTable *modules;
	GArray *mappings;
	uint32_t version; /* changes with the mappings */
} AddressSpace;

void address_space_init(AddressSpace *space, ModuleTable *modules);
void address_space_clear(AddressSpace *space);

/* Makes an empty space a copy of the parent's. */
void address_space_inherit(AddressSpace *space, const AddressSpace *parent);

/* Maps the file over whatever was there. The result lasts until the next change. */
const Mapping *address_space_map(AddressSpace *space, const MappedFile *file);

void address_space_unmap(AddressSpace *space, uint64_t start, uint64_t end);

const Mapping *address_space_find(const AddressSpace *space, uint64_t address);

/* What to add to an address in the mapping's ELF file, whose code it is, to find it in memory. */
bool mapping_load_bias(const Mapping *mapping, uint64_t *bias);

static inline uint64_t mapping_offset_of(const Mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->offset;
}
