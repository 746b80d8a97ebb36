#include "agent/runtime/python/interpreter.h"

#include "agent/runtime/runtime.h"

static PythonBuild *python_build_of(const HostModule *module)
{
	return module->runtime && module->runtime->kernel_id == KERNEL_RUNTIME_PYTHON
	               ? module->build
	               : NULL;
}

/* The mapping may begin a little before the load segment, which need not be aligned in the file. */
static bool find_load_bias(const Mapping *mapping, uint64_t *bias)
{
	const ElfImage *image = mapping->module->image;

	for (size_t i = 0; i < image->load_segment_count; i++) {
		const LoadSegment *code = &image->load_segments[i];

		if (code->executable && mapping->offset < code->offset + code->size &&
		    code->offset < mapping_offset_of(mapping, mapping->end)) {
			*bias = mapping->start - mapping->offset + code->offset - code->address;
			return true;
		}
	}
	return false;
}

PythonInterpreter python_interpreter_find(const AddressSpace *space)
{
	PythonInterpreter found = { 0 };

	for (guint i = 0; i < space->mappings->len && !found.layout.interpreters; i++) {
		const Mapping *mapping = &g_array_index(space->mappings, Mapping, i);
		PythonBuild *build = python_build_of(mapping->module);
		uint64_t bias;

		if (!build || !find_load_bias(mapping, &bias))
			continue;
		found.module = mapping->module;
		found.build = build;
		if (!*build->unsupported) {
			found.layout = build->layout;
			found.layout.interpreters += bias;
		}
	}
	return found;
}
