#include "agent/runtime/go/build.h"

#include "common/arch/arch.h"
#include "common/elf/go_source.h"
#include "common/runtime/go/names.h"
#include "common/unwind/go_moves.h"

enum {
	VERSION_OFFSET = 32,
	MAX_VERSION_SIZE = 128,
	/* The runtime comes first but for the few packages that it uses, and has about 2,000. */
	MAX_RUNTIME_FUNCTIONS = 8192,
	MAX_CODE_SIZE = 256,
};

static const char *const NAMES[GO_CODE_COUNT] = {
	[GO_SYSTEM_STACK] = "runtime.systemstack",
	[GO_SWITCH_MARK] = "runtime.systemstack_switch",
	[GO_CALL_C] = "runtime.asmcgocall",
	[GO_MORE_STACK] = "runtime.morestack",
	[GO_SCHEDULE] = "runtime.schedule",
	[GO_TO_SCHEDULER] = "runtime.mcall",
	[GO_TO_GOROUTINE] = "gogo",
	[GO_YIELD] = "runtime.goschedImpl",
	[GO_PARK_PREEMPTED] = "runtime.preemptPark",
	[GO_CALLBACK] = "runtime.cgocallback",
	[GO_SAVE_GOROUTINE] = "runtime.save_g",
	[GO_GET_LIST] = "runtime.atomicAllG",
	[GO_VISIT_LIST] = "runtime.forEachGRace",
	[GO_EXIT] = "runtime.goexit",
	[GO_SET_LABELS] = "runtime/pprof.runtime_setProfLabel",
	[GO_SAMPLE_OBJECT] = "runtime.profilealloc",
	[GO_DRAW_DISTANCE] = "runtime.nextSample",
	[GO_READ_SETTINGS] = "runtime.parsedebugvars",
	[GO_READ_SETTING_LIST] = "runtime.parsegodebug",
	[GO_FIND_BUCKET] = "runtime.stkbucket",
	[GO_COUNT_FREE] = "runtime.mProf_Free",
	[GO_PUBLISH] = "runtime.mProf_FlushLocked",
	[GO_COUNT_OBJECT] = "runtime.mProf_Malloc",
	[GO_TAKE_SPAN] = "runtime.(*mheap).alloc.func1",
	[GO_SWEEP_SPAN] = "runtime.sweepone",
	[GO_ASK_SWEEP] = "runtime.isSweepDone",
	[GO_BEGIN_SWEEP] = "runtime.gcSweep",
	[GO_SET_PHASE] = "runtime.setGCPhase",
	[GO_BEGIN_MARKING] = "runtime.gcStart",
	[GO_END_MARKING] = "runtime.gcMarkTermination",
};

static unsigned read_minor_version(const ElfImage *image, const ElfSection *section)
{
	GoWindow window = { .image = image };
	Cursor text = go_window_at(&window, section->address + VERSION_OFFSET, MAX_VERSION_SIZE);
	uint64_t size = cursor_uleb(&text);
	const char *start = cursor_bytes(&text, MIN(size, MAX_VERSION_SIZE));
	g_autofree char *version = start ? g_strndup(start, MIN(size, MAX_VERSION_SIZE)) : NULL;

	return go_minor_version(version);
}

/* A wrapper between calling conventions has the name of its function, and comes later. */
static void find_code(const GoTable *table, GoCodeKind last, GoCode *code)
{
	GoWindow records = { .image = table->image }, names = { .image = table->image };
	GoFunction function;

	for (size_t i = 0; i < MIN(table->count, MAX_RUNTIME_FUNCTIONS); i++) {
		if (!go_table_function(table, &records, i, &function))
			continue;
		g_autofree char *name = go_table_name(table, &names, function.name);

		for (GoCodeKind kind = 0; kind < GO_CODE_COUNT; kind++)
			if (!code[kind].size && g_strcmp0(name, NAMES[kind]) == 0)
				code[kind] =
					(GoCode){ function.start, function.end - function.start };
		/* The assembly comes after all of the runtime's Go, and this near its end. */
		if (code[last].size)
			return;
	}
}

static GoSample read_code(const ElfImage *image, GoCode code, uint8_t bytes[MAX_CODE_SIZE])
{
	size_t size =
		elf_image_read_loaded(image, code.start, bytes, MIN(code.size, MAX_CODE_SIZE));

	return (GoSample){ cursor_over(bytes, size), code.start };
}

static bool read_offsets(const ElfImage *image, GoBuild *build)
{
	uint8_t bytes[3][MAX_CODE_SIZE], has_cgo = false;
	const GoOffsets *offsets = &build->offsets;
	GoSamples samples = { read_code(image, build->code[GO_SYSTEM_STACK], bytes[0]),
		              read_code(image, build->code[GO_SET_LABELS], bytes[1]),
		              read_code(image, build->code[GO_SAVE_GOROUTINE], bytes[2]) };

	if (!build->arch->read_offsets(&samples, &build->offsets))
		return false;
	if (offsets->cgo_flag)
		elf_image_read_loaded(image, offsets->cgo_flag, &has_cgo, sizeof has_cgo);
	build->goroutine_register = has_cgo ? NO_REGISTER : build->arch->goroutine_register;
	return (offsets->goroutine_thread | offsets->goroutine_labels |
	        offsets->thread_goroutine) <= UINT16_MAX;
}

static void find_variables(const ElfImage *image, GoBuild *build)
{
	GoSearch search = { build->arch, image, build->code };

	go_variables_find_list(&search, &build->list_length, &build->list);
	build->heap = go_variables_find_heap(&search);
}

static bool find_switches(const Arch *arch, const GoTable *table, GoBuild *build)
{
	GoFunction function;

	for (GoCodeKind kind = 0; kind < GO_SWITCH_COUNT; kind++) {
		if (!go_table_find(table, build->code[kind].start, &function))
			return false;
		GoMoves moves = go_moves_find(arch, table, &function);

		build->away[kind] = (GoCode){ moves.away, moves.back - moves.away };
	}
	return true;
}

/* The code tells where things are, but only the version tells what is in them. */
static bool read_runtime(const Arch *arch, const GoTable *table, GoBuild *build)
{
	build->arch = arch->go;
	build->text = table->text;
	find_code(table, arch->go->goroutine_register == NO_REGISTER ? GO_EXIT : GO_SAVE_GOROUTINE,
	          build->code);
	for (GoCodeKind kind = 0; kind < GO_OPTIONAL; kind++)
		if (!build->code[kind].size)
			return false;
	find_variables(table->image, build);
	return build->minor_version >= GO_OLDEST_MINOR && build->minor_version <= GO_NEWEST_MINOR &&
	       read_offsets(table->image, build) && find_switches(arch, table, build);
}

GoBuild *go_build_read(const ElfImage *image)
{
	const ElfSection *section = elf_image_section(image, ".go.buildinfo");
	const Arch *arch = arch_by_elf_machine(image->machine);

	if (!section || !arch)
		return NULL;
	g_autoptr(GoTable) table = go_table_new(image);
	GoBuild *build = g_new0(GoBuild, 1);

	build->minor_version = read_minor_version(image, section);
	if (!table || !go_source_is_readable(table))
		build->support = GO_UNKNOWN_TABLE;
	else if (!read_runtime(arch, table, build))
		build->support = GO_UNKNOWN_RUNTIME;
	return build;
}
