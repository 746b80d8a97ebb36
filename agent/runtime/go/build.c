#include "agent/runtime/go/build.h"

#include "common/arch/arch.h"
#include "common/elf/go_source.h"
#include "common/runtime/go/names.h"

enum {
	VERSION_OFFSET = 32,
	MAX_VERSION_SIZE = 128,
	FIRST_MINOR_WITH_LABEL_SLICE = 24,
	/* The runtime comes first but for the few packages that it uses, and has about 2,000. */
	MAX_RUNTIME_FUNCTIONS = 8192,
	MAX_CODE_SIZE = 256,
};

typedef struct {
	uint64_t address; /* 0 if the program lacks it */
	size_t size;
	uint8_t bytes[MAX_CODE_SIZE];
} Code;

static unsigned read_minor_version(const ElfImage *image, const ElfSection *section)
{
	GoWindow window = { .image = image };
	Cursor text = go_window_at(&window, section->address + VERSION_OFFSET, MAX_VERSION_SIZE);
	uint64_t size = cursor_uleb(&text);
	const char *start = cursor_bytes(&text, MIN(size, MAX_VERSION_SIZE));
	g_autofree char *version = start ? g_strndup(start, MIN(size, MAX_VERSION_SIZE)) : NULL;

	return go_minor_version(version);
}

/* A wrapper between calling conventions has the same name, and comes later. */
static void take_code(const GoTable *table, const GoFunction *function, Code *code)
{
	if (code->address)
		return;
	code->address = function->start;
	code->size = elf_image_read_loaded(table->image, function->start, code->bytes,
	                                   MIN(function->end - function->start, MAX_CODE_SIZE));
}

static void find_code(const GoTable *table, Code *system_stack, Code *set_labels)
{
	GoWindow records = { .image = table->image }, names = { .image = table->image };
	GoFunction function;

	for (size_t i = 0; i < MIN(table->count, MAX_RUNTIME_FUNCTIONS) &&
	                   !(system_stack->address && set_labels->address);
	     i++) {
		if (!go_table_function(table, &records, i, &function))
			continue;
		g_autofree char *name = go_table_name(table, &names, function.name);

		if (g_strcmp0(name, "runtime.systemstack") == 0)
			take_code(table, &function, system_stack);
		else if (g_strcmp0(name, "runtime/pprof.runtime_setProfLabel") == 0)
			take_code(table, &function, set_labels);
	}
}

/* The code tells where a set of labels is, but only the version tells what is in one. */
static GoSupport find_labels(const Arch *arch, const GoTable *table, unsigned minor, GoBuild *build)
{
	Code system_stack = { 0 }, set_labels = { 0 };

	find_code(table, &system_stack, &set_labels);
	if (!set_labels.address)
		return GO_SETS_NO_LABELS;
	if (minor < GO_OLDEST_MINOR || minor > GO_NEWEST_MINOR ||
	    !arch->go_offsets(cursor_over(system_stack.bytes, system_stack.size),
	                      system_stack.address, cursor_over(set_labels.bytes, set_labels.size),
	                      &build->offsets))
		return GO_UNKNOWN_LABELS;
	build->has_label_map = minor < FIRST_MINOR_WITH_LABEL_SLICE;
	build->code_start = table->text + table->index[0].start;
	build->code_end = table->text + table->index[table->count].start;
	return GO_SETS_LABELS;
}

GoBuild *go_build_read(const ElfImage *image)
{
	const ElfSection *section = elf_image_section(image, ".go.buildinfo");
	const Arch *arch = arch_by_elf_machine(image->machine);

	if (!section || !arch)
		return NULL;
	g_autoptr(GoTable) table = go_table_new(image);
	GoBuild *build = g_new0(GoBuild, 1);

	build->support =
		table && go_source_is_readable(table)
			? find_labels(arch, table, read_minor_version(image, section), build)
			: GO_UNKNOWN_TABLE;
	return build;
}
