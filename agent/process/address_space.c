#include "agent/process/address_space.h"

#include "common/base/mappings.h"

ASSERT_IS_MAPPING(Mapping);

void address_space_init(AddressSpace *space, ModuleTable *modules)
{
	*space = (AddressSpace){ .modules = modules,
		                 .mappings = g_array_new(FALSE, FALSE, sizeof(Mapping)) };
}

void address_space_clear(AddressSpace *space)
{
	address_space_unmap(space, 0, UINT64_MAX);
	g_array_unref(space->mappings);
}

static Mapping *mapping_at(const AddressSpace *space, guint index)
{
	return &g_array_index(space->mappings, Mapping, index);
}

void address_space_inherit(AddressSpace *space, const AddressSpace *parent)
{
	g_array_append_vals(space->mappings, parent->mappings->data, parent->mappings->len);
	for (guint i = 0; i < space->mappings->len; i++)
		mapping_at(space, i)->module->users++;
	space->version++;
}

const Mapping *address_space_find(const AddressSpace *space, uint64_t address)
{
	return mappings_find(space->mappings, address);
}

/* Makes `address` a boundary, and gives the index of the first mapping at or after it. */
static guint split_at(AddressSpace *space, uint64_t address)
{
	guint count = space->mappings->len, index = mappings_split_at(space->mappings, address);

	if (space->mappings->len > count)
		mapping_at(space, index)->module->users++;
	return index;
}

void address_space_unmap(AddressSpace *space, uint64_t start, uint64_t end)
{
	guint first = split_at(space, start), last = split_at(space, end);

	for (guint i = first; i < last; i++)
		module_table_release(space->modules, mapping_at(space, i)->module);
	g_array_remove_range(space->mappings, first, last - first);
	space->version++;
}

static bool has_same_code(const Mapping *a, const Mapping *b)
{
	return a->module == b->module &&
	       (a->module->kind == MODULE_JIT || a->start - a->offset == b->start - b->offset);
}

const Mapping *address_space_map(AddressSpace *space, const MappedFile *file)
{
	const MappedRange *range = file->range;
	Mapping mapping = {
		.start = range->start,
		.end = range->end,
		.offset = range->inode ? range->offset : 0,
		.module = module_table_acquire(space->modules, file),
		.mapped_ns = file->mapped_ns,
	};

	/* JIT compilers flip the protection of their pages all the time, which changes nothing
	 * here. */
	const Mapping *present = address_space_find(space, mapping.start);
	if (present && present->end >= mapping.end && has_same_code(present, &mapping)) {
		module_table_release(space->modules, mapping.module);
		return present;
	}
	for (guint i = mappings_first_ending_after(space->mappings, mapping.start);
	     i < space->mappings->len && mapping_at(space, i)->start < mapping.end; i++)
		mapping.replaced_other_code |= !has_same_code(mapping_at(space, i), &mapping);

	address_space_unmap(space, mapping.start, mapping.end);
	guint index = mappings_first_ending_after(space->mappings, mapping.start);
	g_array_insert_val(space->mappings, index, mapping);
	return mapping_at(space, index);
}

/* The mapping may begin a little before the load segment, which need not be aligned in the file. */
bool mapping_load_bias(const Mapping *mapping, uint64_t *bias)
{
	const ElfImage *image = mapping->module->image;

	for (size_t i = 0; image && i < image->load_segment_count; i++) {
		const LoadSegment *code = &image->load_segments[i];

		if (code->executable && mapping->offset < code->offset + code->size &&
		    code->offset < mapping_offset_of(mapping, mapping->end)) {
			*bias = mapping->start - mapping->offset + code->offset - code->address;
			return true;
		}
	}
	return false;
}
