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
		found.bias = bias;
		if (build->standing == PYTHON_READABLE) {
			found.layout = build->layout;
			found.layout.interpreters += build->runtime + bias;
		}
	}
	return found;
}

static CodeFile code_of(HostModule *module)
{
	return (CodeFile){ module->image, module_unwind_table(module) };
}

const PythonCollector *python_interpreter_collector(const PythonInterpreter *interpreter)
{
	if (!module_is_open(interpreter->module))
		return NULL;
	CodeFile file = code_of(interpreter->module);

	python_collector_seek(&interpreter->build->collector, &file);
	return &interpreter->build->collector;
}

const PythonEvaluator *python_interpreter_evaluator(const PythonInterpreter *interpreter)
{
	if (!module_is_open(interpreter->module))
		return NULL;
	CodeFile file = code_of(interpreter->module);

	python_evaluator_seek(&interpreter->build->evaluator, &file);
	return &interpreter->build->evaluator;
}

bool python_interpreter_is_in(const PythonInterpreter *interpreter, const FrameKey *key,
                              const CodePart *parts, size_t count)
{
	uint64_t past_call = key->kind == TRACE_FRAME_RETURN, address;

	return key->module == interpreter->module->id &&
	       module_address_of(interpreter->module, key->address - past_call, &address) &&
	       code_parts_hold(parts, count, address);
}

bool python_interpreter_evaluates(const PythonInterpreter *interpreter, const FrameKey *key)
{
	const Routine *routine = &interpreter->build->evaluator.routine;

	return python_interpreter_is_in(interpreter, key, routine->parts, routine->part_count);
}
