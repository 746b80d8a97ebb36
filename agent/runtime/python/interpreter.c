#include "agent/runtime/python/interpreter.h"

#include "agent/runtime/runtime.h"

static PythonBuild *python_build_of(const HostModule *module)
{
	return module->runtime && module->runtime->kernel_id == KERNEL_RUNTIME_PYTHON
	               ? module->build
	               : NULL;
}

PythonInterpreter python_interpreter_find(const AddressSpace *space)
{
	PythonInterpreter found = { 0 };

	for (guint i = 0; i < space->mappings->len && !found.layout.interpreters; i++) {
		const Mapping *mapping = &g_array_index(space->mappings, Mapping, i);
		PythonBuild *build = python_build_of(mapping->module);
		uint64_t bias;

		if (!build || !mapping_load_bias(mapping, &bias))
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
