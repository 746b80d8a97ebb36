/* What is read about a target: its files, its lists of names, and its interpreter's objects. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/capture/kernel_rule.h"
#include "agent/runtime/go/build.h"
#include "agent/runtime/python/build.h"
#include "agent/runtime/python/code.h"
#include "agent/runtime/v8/build.h"
#include "common/base/fd.h"
#include "common/elf/archive.h"
#include "common/jit/jitdump.h"
#include "common/jit/perf_map.h"
#include "common/unwind/base.h"
#include "common/unwind/table.h"
#include "converter/import/perf/data/kallsyms.h"
#include "converter/symbols/cross_check.h"
#include "converter/symbols/dwarf/split.h"
#include "converter/symbols/mini_debug_info.h"
#include "tests/fuzz/targets.h"

enum { CODE_SIZE = 2048, ADDRESS_STEP = 16, NAMES_SIZE = 16 << 10 };

static uint64_t start_of_code(const ElfImage *image)
{
	const ElfSection *text = elf_image_section(image, ".text");

	return MIN(text ? text->address : image->entry, UINT64_MAX - CODE_SIZE);
}

static void check_rule(void *next, uint64_t from, uint64_t to, const UnwindRule *rule)
{
	g_assert(from == *(uint64_t *)next && to > from);
	*(uint64_t *)next = to;
	kernel_rule_from(arch_host(), rule);
}

static bool find_rule(void *table, uint64_t address, UnwindRule *rule)
{
	*rule = unwind_table_rule(table, address);
	return true;
}

static bool ends_call(void *table, uint64_t address)
{
	uint64_t ends;

	unwind_table_find_call_ends(table, address, &ends, 1);
	return ends & 1;
}

static UnwindTable *find_table(void *table, uint64_t address, uint64_t *in_file)
{
	*in_file = address;
	return table;
}

/* The file's own bytes serve as the stack. */
static void walk_from(const Arch *arch, UnwindTable *table, uint64_t address,
                      const FuzzInput *input)
{
	g_autofree UserStack *stack = g_new(UserStack, 1);
	StackCopy copy = { .own = { 0, input->bytes, input->size } };
	Registers registers = { .known = UINT64_MAX };

	stack->count = 0;
	user_stack_add(stack, address, true, 0);
	registers.values[arch->ip] = address;
	CodeFinder finder = { arch, table, find_rule, ends_call, find_table, NULL };

	user_stack_walk(stack, &registers, &copy, &finder);
	user_stack_find_base(stack, &finder, true);
}

void fuzz_archive(const FuzzInput *input)
{
	auto_fd int fd = fd_open_regular(input->path);
	g_autoptr(GArray) members = archive_find_members(fd, input->size / 4, input->size);

	for (guint i = 0; i < members->len; i++) {
		const ArchiveMember *member = &g_array_index(members, ArchiveMember, i);
		g_autofree char *path = g_strconcat(input->path, member->suffix, NULL);
		g_autoptr(ElfImage) image = elf_image_open(path, NULL);

		g_assert(member->code_start < member->code_end &&
		         member->code_end > input->size / 4);
		symbol_table_free(image ? symbol_table_load(image) : NULL);
	}
}

void fuzz_elf(const FuzzInput *input)
{
	g_autoptr(FoundFile) file = found_file_open(NULL, input->path, NULL);

	if (!file)
		return;
	g_autoptr(SymbolTable) symbols = symbol_table_load(file->image);
	g_autoptr(UnwindTable) table = unwind_table_new(file->image);
	uint64_t first = start_of_code(file->image), next = first, start, end;

	unwind_table_visit(table, first, first + CODE_SIZE, check_rule, &next);
	g_assert(next == first + CODE_SIZE);
	for (uint64_t address = first; address < next; address += CODE_SIZE / 8) {
		const ElfSymbol *symbol = symbol_table_find(symbols, address);

		g_free(symbol ? symbol_table_name(symbols, symbol) : NULL);
		g_free(unwind_table_function_name(table, address));
		g_free(unwind_table_source(table, address + ADDRESS_STEP / 2));
		unwind_table_function(table, address, &start, &end);
		walk_from(arch_by_elf_machine(file->image->machine) ?: arch_host(), table, address,
		          input);
	}
	g_free(python_build_read(file->image, "python3"));
	g_free(go_build_read(file->image));
	g_free(v8_build_read(file->image, "node"));
	elf_image_free(mini_debug_info_open(file, NULL));
}

/* The input's .dwo sections serve as its .dwo or .dwp file, or as its dwz file if it needs one. */
static Unit *open_own_split_unit(Unit *skeleton, void *sections)
{
	return split_unit_open(sections, skeleton, NULL);
}

void fuzz_dwarf(const FuzzInput *input)
{
	g_autoptr(ElfImage) image = elf_image_open(input->path, NULL);
	g_autoptr(DebugFile) supplement = NULL;
	g_autoptr(DebugFile) file = image ? debug_file_load(image, "input", NULL) : NULL;
	uint64_t addresses[CODE_SIZE / ADDRESS_STEP];
	DebugSections split;

	if (!file || !debug_sections_load(&split, image, "input", true, NULL))
		return;
	if (elf_image_section(image, ".gnu_debugaltlink") || elf_image_section(image, ".debug_sup"))
		supplement = debug_file_new(&split);
	debug_file_set_supplement(file, supplement);
	for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
		addresses[i] = start_of_code(image) + i * ADDRESS_STEP;
	g_autoptr(SymbolTable) symbols = symbol_table_load(image);
	Lookup lookup = { addresses,
		          G_N_ELEMENTS(addresses),
		          image,
		          symbols,
		          file,
		          .wants_checksums = true,
		          open_own_split_unit,
		          &split };
	g_autoptr(SourceMap) map = lookup_run(&lookup, NULL);

	if (map)
		cross_check_names(&lookup, map);
	debug_sections_clear(&split);
}

/* A perf map, a jitdump and kallsyms. */
void fuzz_name_lists(const FuzzInput *input)
{
	auto_fd int fd = fd_open_regular(input->path);
	g_autoptr(JitNames) names = jit_names_new(NAMES_SIZE);
	g_autoptr(Kallsyms) kernel = kallsyms_load(input->path);
	PerfMapReader map = { .is_finished = true };
	JitdumpReader dump = { 0 };

	for (int64_t time_ns = 0; perf_map_read(&map, fd, names, time_ns, 256);)
		time_ns++;
	while (jitdump_read(&dump, fd, names, 256))
		continue;
	for (uint64_t address = 1; address; address <<= 1) {
		const JitCode *code = jit_names_find(names, address, INT64_MAX);
		const KernelSymbol *symbol = kernel ? kallsyms_find(kernel, address) : NULL;

		g_assert(!code || address - code->start < code->size);
		g_assert(!symbol || symbol->address <= address);
	}
}

/* The input is memory at a known address, and begins with a code object of Python 3.12. */
void fuzz_python_code(const FuzzInput *input)
{
	struct python_layout layout;
	auto_fd int fd = fd_open_regular(input->path);
	void *memory = mmap((void *)0x500000000000, input->size, PROT_READ,
	                    MAP_PRIVATE | MAP_FIXED_NOREPLACE, fd, 0);
	g_auto(PythonCode) code = { 0 };

	if (memory == MAP_FAILED)
		return;
	PythonReader reader = { &(ProcessMemory){ .thread = getpid() }, &layout };
	uint32_t tag;

	python_layout_of_old_version(12, &layout);
	/* Each older version has a table of lines of its own. */
	layout.minor_version -= input->size % 4;
	if (python_code_read_tag(&reader, (uint64_t)memory, &tag) &&
	    python_code_read(&code, &reader, (uint64_t)memory, tag)) {
		g_assert(g_utf8_validate(code.name, -1, NULL));
		python_line_at(code.lines, (int32_t)input->size);
	}
	munmap(memory, input->size);
}
