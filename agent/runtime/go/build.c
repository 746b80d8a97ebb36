#include "agent/runtime/go/build.h"

#include "common/arch/arch.h"
#include "common/elf/go_source.h"
#include "common/runtime/go/names.h"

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
	[GO_EXIT] = "runtime.goexit",
	[GO_SET_LABELS] = "runtime/pprof.runtime_setProfLabel",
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
static void find_code(const GoTable *table, GoCode *code)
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
		if (code[GO_EXIT].size)
			return;
	}
}

static Cursor read_code(const ElfImage *image, GoCode code, uint8_t bytes[MAX_CODE_SIZE])
{
	return cursor_over(bytes, elf_image_read_loaded(image, code.start, bytes,
	                                                MIN(code.size, MAX_CODE_SIZE)));
}

/* The code tells where things are, but only the version tells what is in them. */
static bool read_runtime(const Arch *arch, const GoTable *table, GoBuild *build)
{
	uint8_t system_stack[MAX_CODE_SIZE], set_labels[MAX_CODE_SIZE];
	const GoCode *code = build->code;

	find_code(table, build->code);
	build->all_code = (GoCode){ table->text + table->index[0].start,
		                    table->index[table->count].start - table->index[0].start };
	for (GoCodeKind kind = 0; kind < GO_SET_LABELS; kind++)
		if (!code[kind].size)
			return false;
	return build->minor_version >= GO_OLDEST_MINOR && build->minor_version <= GO_NEWEST_MINOR &&
	       arch->go_offsets(read_code(table->image, code[GO_SYSTEM_STACK], system_stack),
	                        code[GO_SYSTEM_STACK].start,
	                        read_code(table->image, code[GO_SET_LABELS], set_labels),
	                        &build->offsets);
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
