#include "agent/runtime/python/collector.h"

#include "common/elf/symbols.h"

enum {
	/* Before 3.13, a function of about 100 bytes runs the callbacks around the one that works.
	 */
	MAX_WRAPPER_SIZE = 1 << 10,

	/* Far above what the collector has, since the file is not trusted. */
	MAX_PART_SIZE = 32 << 10,
	MAX_PARTS = MAX_COLLECTOR_PARTS / 2,
	MAX_CALLEES = 32,
};

typedef struct {
	const Arch *arch;
	const ElfImage *image;
	UnwindTable *table;
} Search;

typedef struct {
	CodePart parts[MAX_PARTS]; /* the first is the entry's; a compiler moves cold code away */
	size_t part_count;
	CodePart callees[MAX_CALLEES];
	size_t callee_count;
} Routine;

static uint64_t size_of(CodePart part)
{
	return part.end - part.start;
}

static bool parts_hold(const CodePart *parts, size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (address >= parts[i].start && address < parts[i].end)
			return true;
	return false;
}

static bool find_part(const Search *search, uint64_t address, CodePart *part)
{
	return unwind_table_function(search->table, address, &part->start, &part->end) &&
	       size_of(*part) <= MAX_PART_SIZE;
}

static void add_part(const Search *search, uint64_t address, Routine *routine)
{
	CodePart part;

	if (routine->part_count < MAX_PARTS &&
	    !parts_hold(routine->parts, routine->part_count, address) &&
	    find_part(search, address, &part))
		routine->parts[routine->part_count++] = part;
}

/* A call into the middle of a part goes to the linker's stubs, which pass for one large function.
 */
static void add_callee(const Search *search, uint64_t address, Routine *routine)
{
	CodePart part;

	if (routine->callee_count < MAX_CALLEES &&
	    !parts_hold(routine->callees, routine->callee_count, address) &&
	    find_part(search, address, &part) && part.start == address)
		routine->callees[routine->callee_count++] = part;
}

/* Only branches lead to other parts: a plain jump may be a call in tail position. */
static void read_part(const Search *search, CodePart part, Routine *routine)
{
	g_autofree uint8_t *code = g_malloc(size_of(part));
	size_t size = elf_image_read_loaded(search->image, part.start, code, size_of(part));

	for (size_t at = 0; at < size;) {
		CodeStep next =
			search->arch->decode(cursor_over(code + at, size - at), part.start + at);

		if (next.kind == STEP_INVALID)
			return;
		at += next.size;
		if (next.kind == STEP_BRANCH)
			add_part(search, next.target, routine);
		else if (next.kind == STEP_CALL)
			add_callee(search, next.target, routine);
	}
}

static Routine read_routine(const Search *search, uint64_t entry)
{
	Routine routine = { 0 };

	add_part(search, entry, &routine);
	for (size_t i = 0; i < routine.part_count; i++)
		read_part(search, routine.parts[i], &routine);
	return routine;
}

/* The function itself or, if it is a mere wrapper, the largest that it calls. */
static CodePart find_worker(const Search *search, CodePart function)
{
	if (size_of(function) > MAX_WRAPPER_SIZE)
		return function;
	Routine wrapper = read_routine(search, function.start);

	for (size_t i = 0; i < wrapper.callee_count; i++)
		if (size_of(wrapper.callees[i]) > size_of(function))
			function = wrapper.callees[i];
	return function;
}

static void add_routine(PythonCollector *collector, const Search *search, uint64_t entry)
{
	Routine routine = read_routine(search, entry);

	for (size_t i = 0; i < routine.part_count; i++)
		collector->parts[collector->count++] = routine.parts[i];
}

void python_collector_seek(PythonCollector *collector, const ElfImage *image, UnwindTable *table)
{
	if (collector->was_sought)
		return;
	collector->was_sought = true;

	Search search = { arch_by_elf_machine(image->machine), image,
		          table }; /* no Arch, no parts */
	Routine entry = read_routine(&search, symbol_address_by_name(image, "PyGC_Collect"));
	CodePart callee = { 0 }, worker = { 0 };

	/* Its other callees only put the current exception aside and back. */
	for (size_t i = 0; i < entry.callee_count; i++) {
		CodePart found = find_worker(&search, entry.callees[i]);

		if (size_of(found) > size_of(worker)) {
			callee = entry.callees[i];
			worker = found;
		}
	}
	if (size_of(worker))
		add_routine(collector, &search, worker.start);
	if (callee.start != worker.start)
		add_routine(collector, &search, callee.start);
}

bool python_collector_holds(const PythonCollector *collector, uint64_t address)
{
	return parts_hold(collector->parts, collector->count, address);
}
