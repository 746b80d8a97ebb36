#include "converter/import/perf/data/kernel.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "common/jit/names.h"
#include "converter/import/perf/data/kallsyms.h"

enum { MAX_NAME_BYTES = 16 << 20 };

struct PerfKernel {
	Profile *profile;
	const PerfHeader *header;
	const Places *places;
	JitNames *modules; /* each named like "[ext4]" */
	JitNames *programs;
	GHashTable *frames; /* by address */

	uint64_t start;
	uint64_t size;
	char *build_id;
	char *anchor; /* a symbol, such as _text */
	uint64_t anchor_address;

	bool has_looked;
	Kallsyms *symbols;
	uint64_t shift; /* from the recording's addresses to the symbols': each boot has its own */
};

PerfKernel *perf_kernel_new(Profile *profile, const PerfHeader *header, const Places *places)
{
	PerfKernel *kernel = g_new(PerfKernel, 1);

	*kernel = (PerfKernel){ profile,
		                header,
		                places,
		                jit_names_new(MAX_NAME_BYTES),
		                jit_names_new(MAX_NAME_BYTES),
		                .frames = g_hash_table_new(NULL, NULL) };
	return kernel;
}

void perf_kernel_free(PerfKernel *kernel)
{
	if (!kernel)
		return;
	jit_names_free(kernel->modules);
	jit_names_free(kernel->programs);
	g_hash_table_unref(kernel->frames);
	g_free(kernel->build_id);
	g_free(kernel->anchor);
	kallsyms_free(kernel->symbols);
	g_free(kernel);
}

void perf_kernel_map(PerfKernel *kernel, uint64_t start, const RecordedFile *file)
{
	if (!g_str_has_prefix(file->path, PERF_KERNEL_NAME)) {
		g_autofree char *base = g_path_get_basename(file->path);
		g_autofree char *name = g_strdup_printf("[%.*s]", (int)strcspn(base, "."), base);

		jit_names_add(
			kernel->modules,
			&(JitCode){ start, file->size,
		                    .name = *base == '[' ? base : g_strdelimit(name, "-", '_') });
	} else if (!kernel->anchor) {
		kernel->start = start;
		kernel->size = file->size;
		kernel->build_id = g_strdup(file->build_id);
		kernel->anchor = g_strdup(file->path + strlen(PERF_KERNEL_NAME));
		kernel->anchor_address = file->offset;
	}
}

void perf_kernel_set_symbol(PerfKernel *kernel, uint64_t start, uint64_t size, const char *name)
{
	jit_names_add(kernel->programs, &(JitCode){ start, size, .name = name });
	g_hash_table_remove_all(kernel->frames);
}

static bool runs_build(const char *build_id)
{
	g_autofree char *bytes = NULL;
	size_t size = 0;

	g_file_get_contents("/sys/kernel/notes", &bytes, &size, NULL);
	for (Cursor notes = cursor_over(bytes, size); cursor_remaining(&notes);) {
		uint32_t name_size = cursor_u32(&notes), id_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		Cursor name = cursor_slice(&notes, (name_size + 3) & ~3U);
		Cursor contents = cursor_slice(&notes, (id_size + 3) & ~3U);

		if (type == NT_GNU_BUILD_ID && g_str_equal(cursor_string(&name), "GNU")) {
			g_autofree char *running = perf_take_build_id(&contents, id_size);

			return g_str_equal(running, build_id);
		}
	}
	return false;
}

static bool runs_release(const PerfHeader *header)
{
	struct utsname system;

	return uname(&system) == 0 && g_strcmp0(header->host, system.nodename) == 0 &&
	       g_strcmp0(header->kernel_release, system.release) == 0;
}

static const char *build_id_of(const PerfKernel *kernel)
{
	const char *listed = g_hash_table_lookup(kernel->header->build_ids, PERF_KERNEL_NAME);

	return kernel->build_id && *kernel->build_id ? kernel->build_id : listed ? listed : "";
}

static void try_symbols(PerfKernel *kernel, const char *path, bool may_shift)
{
	g_autoptr(Kallsyms) symbols = kernel->symbols ? NULL : kallsyms_load(path);
	uint64_t anchor = symbols ? kallsyms_address_of(symbols, kernel->anchor) : 0;

	if (anchor && (may_shift || anchor == kernel->anchor_address)) {
		kernel->shift = anchor - kernel->anchor_address;
		kernel->symbols = g_steal_pointer(&symbols);
	}
}

/* perf record keeps a copy in ~/.debug, and perf archive packs it. */
static void try_perfs_copy(PerfKernel *kernel, const char *folder, const char *build_id)
{
	g_autofree char *path =
		g_build_filename(folder, PERF_KERNEL_NAME, build_id, "kallsyms", NULL);

	try_symbols(kernel, path, true);
}

static void look_for_symbols(PerfKernel *kernel)
{
	const char *build_id = build_id_of(kernel);
	g_autofree char *cache = g_build_filename(g_get_home_dir(), ".debug", NULL);

	kernel->has_looked = true;
	if (!kernel->anchor_address)
		return;
	/* With no build ID it takes this host, this release, and the address of this very boot. */
	if (perf_kernel_is_running(kernel))
		try_symbols(kernel, "/proc/kallsyms", *build_id);
	if (!*build_id)
		return;
	for (char **folder = kernel->places->debug_folders; folder && *folder; folder++)
		try_perfs_copy(kernel, *folder, build_id);
	try_perfs_copy(kernel, cache, build_id);
}

bool perf_kernel_is_running(const PerfKernel *kernel)
{
	const char *build_id = build_id_of(kernel);

	return *build_id ? runs_build(build_id) : runs_release(kernel->header);
}

/* Modules move whenever they are loaded, so the symbols must have this one in the same place. */
static const KernelSymbol *find_symbol(const PerfKernel *kernel, const JitCode *module,
                                       uint64_t address)
{
	if (!kernel->symbols || (!module && address - kernel->start >= kernel->size))
		return NULL;
	const KernelSymbol *symbol =
		kallsyms_find(kernel->symbols, module ? address : address + kernel->shift);
	if (!symbol || g_strcmp0(symbol->module, module ? module->name : NULL) != 0)
		return NULL;
	if (!module)
		return symbol;
	const KernelSymbol *first = kallsyms_find(kernel->symbols, module->start);
	const KernelSymbol *before = kallsyms_find(kernel->symbols, module->start - 1);

	return first && first->address == module->start &&
	                       (!before || g_strcmp0(before->module, module->name) != 0)
	               ? symbol
	               : NULL;
}

static FrameId add_frame(PerfKernel *kernel, uint64_t address)
{
	Profile *profile = kernel->profile;
	const JitCode *program = jit_names_find(kernel->programs, address, INT64_MAX);
	const JitCode *module = jit_names_find(kernel->modules, address, INT64_MAX);
	const KernelSymbol *symbol = find_symbol(kernel, module, address);
	const char *name = program && *program->name ? program->name : symbol ? symbol->name : NULL;
	const char *path = module ? module->name : "[kernel]";
	Function function = { .module = profile_add_module(profile, MODULE_KERNEL, path,
		                                           module ? NULL : build_id_of(kernel)) };
	Frame frame = { .kind = FRAME_KERNEL, .flags = name ? 0 : FRAME_NAMELESS };
	uint64_t base = module ? module->start : kernel->anchor_address;

	frame.address = address >= base ? address - base : address;
	g_autofree char *place = g_strdup_printf("%s+0x%" PRIx64, path, frame.address);
	if (name)
		profile_module(profile, function.module)->names = NAMES_FROM_SYMBOLS;
	else if (!kernel->symbols)
		quality_add_note(&profile->quality,
		                 "kernel frames have no names: convert on the recording's host, as "
		                 "root, or give the unpacked 'perf archive' with --debug-dir");
	function.name = profile_add_string(profile, name ? name : place);
	frame.function = profile_add_function(profile, function);
	return profile_add_frame(profile, frame);
}

FrameId perf_kernel_frame(PerfKernel *kernel, uint64_t address)
{
	FrameId frame = GPOINTER_TO_UINT(g_hash_table_lookup(kernel->frames, (void *)address));

	if (frame)
		return frame;
	if (!kernel->has_looked)
		look_for_symbols(kernel);
	frame = add_frame(kernel, address);
	g_hash_table_insert(kernel->frames, (void *)address, GUINT_TO_POINTER(frame));
	return frame;
}
