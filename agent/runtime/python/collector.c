#include "agent/runtime/python/collector.h"

#include "common/elf/symbols.h"

/* Before 3.13, a function of about 100 bytes runs the callbacks around the one that works. */
enum { MAX_WRAPPER_SIZE = 1 << 10 };

/* The function itself or, if it is a mere wrapper, the largest that it calls. */
static CodePart find_worker(const CodeFile *file, CodePart function)
{
	if (code_part_size(function) > MAX_WRAPPER_SIZE)
		return function;
	Routine wrapper = routine_read(file, function.start);

	for (size_t i = 0; i < wrapper.callee_count; i++)
		if (code_part_size(wrapper.callees[i]) > code_part_size(function))
			function = wrapper.callees[i];
	return function;
}

static void add_routine(PythonCollector *collector, const CodeFile *file, uint64_t entry)
{
	Routine routine = routine_read(file, entry);

	for (size_t i = 0; i < routine.part_count; i++)
		collector->parts[collector->count++] = routine.parts[i];
}

void python_collector_seek(PythonCollector *collector, const CodeFile *file)
{
	if (collector->was_sought)
		return;
	collector->was_sought = true;

	Routine entry = routine_read(file, symbol_address_by_name(file->image, "PyGC_Collect"));
	CodePart callee = { 0 }, worker = { 0 };

	/* Its other callees only put the current exception aside and back. */
	for (size_t i = 0; i < entry.callee_count; i++) {
		CodePart found = find_worker(file, entry.callees[i]);

		if (code_part_size(found) > code_part_size(worker)) {
			callee = entry.callees[i];
			worker = found;
		}
	}
	if (code_part_size(worker))
		add_routine(collector, file, worker.start);
	if (callee.start != worker.start)
		add_routine(collector, file, callee.start);
}
