#include "agent/stack/frame_names.h"

#include <string.h>

#include "common/trace/special_frames.h"

#define KERNEL_NAME "[kernel]"
#define UNSAMPLED_NAME "[waits too short to sample]"
#define STACKLESS_NAME "[unsampled]"

enum { RECENT_LEAF_BITS = 12 };

/* An address in the kernel, and the function that has it. */
typedef struct {
	uint64_t address;
	uint32_t offset;
	uint32_t size; /* 0 if it is in none */
} KernelPlace;

struct FrameNames {
	ModuleTable *modules;
	Sampler *sampler;
	const KernelCode *kernel_code;
	RuntimeSet *runtimes;
	bool with_symbols;
	uint32_t unknown_id;
	uint32_t kernel_id;
	GHashTable *kernel_modules; /* their names, by id */
	GHashTable *tracing;        /* by kernel address, whether it is */
	char *text;                 /* these two are what the last description points to */
	SourceChain *source;
	KernelPlace recent_leaves[1 << RECENT_LEAF_BITS];
};

static uint32_t kernel_module_id(FrameNames *names, const char *name)
{
	GHashTableIter iterator;
	void *id, *known;

	g_hash_table_iter_init(&iterator, names->kernel_modules);
	while (g_hash_table_iter_next(&iterator, &id, &known))
		if (g_str_equal(known, name))
			return GPOINTER_TO_UINT(id);
	uint32_t new_id = module_table_reserve_id(names->modules);
	g_hash_table_insert(names->kernel_modules, GUINT_TO_POINTER(new_id), g_strdup(name));
	return new_id;
}

FrameNames *frame_names_new(ModuleTable *modules, Sampler *sampler, const KernelCode *kernel_code,
                            RuntimeSet *runtimes, bool with_symbols)
{
	FrameNames *names = g_new0(FrameNames, 1);

	names->modules = modules;
	names->sampler = sampler;
	names->kernel_code = kernel_code;
	names->runtimes = runtimes;
	names->with_symbols = with_symbols;
	names->unknown_id = module_table_reserve_id(modules);
	names->kernel_modules = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	names->tracing = g_hash_table_new(NULL, NULL);
	names->kernel_id = kernel_module_id(names, KERNEL_NAME);
	return names;
}

void frame_names_free(FrameNames *names)
{
	if (!names)
		return;
	g_hash_table_unref(names->kernel_modules);
	g_hash_table_unref(names->tracing);
	g_free(names->text);
	g_free(names->source);
	g_free(names);
}

FrameKey frame_names_kernel_key(const FrameNames *names, uint64_t address)
{
	return (FrameKey){ names->kernel_id, TRACE_FRAME_KERNEL,
		           kernel_code_place_of(names->kernel_code, address) };
}

FrameKey frame_names_unknown_key(const FrameNames *names)
{
	return (FrameKey){ names->unknown_id, TRACE_FRAME_EXACT, 0 };
}

FrameKey frame_names_gap_key(const FrameNames *names)
{
	return (FrameKey){ names->unknown_id, TRACE_FRAME_EXACT, LEFT_OUT_ADDRESS };
}

FrameKey frame_names_unsampled_key(const FrameNames *names)
{
	return (FrameKey){ names->unknown_id, TRACE_FRAME_KERNEL, 0 };
}

FrameKey frame_names_stackless_key(const FrameNames *names)
{
	return (FrameKey){ names->unknown_id, TRACE_FRAME_KERNEL, 1 };
}

bool frame_names_is_tracing(FrameNames *names, uint64_t address)
{
	static const char *const prefixes[] = { "bpf_",         "__bpf_",          "__traceiter_",
		                                "stack_trace_", "arch_stack_walk", "perf_trace_",
		                                "perf_syscall_" };
	void *key = GSIZE_TO_POINTER(address), *is_tracing = NULL;

	if (g_hash_table_lookup_extended(names->tracing, key, NULL, &is_tracing))
		return is_tracing;
	const char *name = sampler_name_kernel_address(names->sampler, address);
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]) || !strchr(name, '+'))
			is_tracing = key;
	g_hash_table_insert(names->tracing, key, is_tracing);
	return is_tracing;
}

/* Reads "+0x1c/0x80", and gives what follows. */
static char *read_kernel_place(char *text, KernelPlace *place)
{
	place->offset = g_ascii_strtoull(text + 1, &text, 16);
	if (*text == '/')
		place->size = g_ascii_strtoull(text + 1, &text, 16);
	return text;
}

bool frame_names_is_in_other_function(FrameNames *names, uint64_t leaf, uint64_t address)
{
	KernelPlace *place = &names->recent_leaves[mix_hash(0, leaf) >> (64 - RECENT_LEAF_BITS)];

	if (place->address != leaf) {
		char *text = strchr(sampler_name_kernel_address(names->sampler, leaf), '+');

		*place = (KernelPlace){ .address = leaf };
		if (text)
			read_kernel_place(text, place);
	}
	return place->size && address - (leaf - place->offset) >= place->size;
}

/* The address itself stays on the host, since it would give away where the kernel is. */
static void describe_kernel_frame(FrameNames *names, uint64_t address, FrameDescription *out)
{
	if (kernel_code_describe_place(names->kernel_code, address, out))
		return;
	names->text = g_strdup(sampler_name_kernel_address(names->sampler, address));
	char *rest = strchr(names->text, '+');

	if ((!rest || g_str_has_prefix(names->text, "bpf_")) &&
	    kernel_code_describe_unloaded(names->kernel_code, address, &names->text, out))
		return;
	out->function.name = rest ? names->text : UNKNOWN_FRAME_NAME;
	if (!rest)
		return;
	KernelPlace place = { 0 };

	*rest = '\0';
	rest = read_kernel_place(rest, &place);
	out->position = place.offset;
	out->function.size = place.size;
	if (*rest == ' ')
		out->module = kernel_module_id(names, rest + 1);
}

static void describe_native_frame(FrameNames *names, HostModule *module, const FrameKey *key,
                                  FrameDescription *out)
{
	uint64_t past_call = key->kind == TRACE_FRAME_RETURN, address, start, end;

	out->function.start = key->address;
	if (!module_address_of(module, key->address - past_call, &address))
		return;

	bool is_named = names->with_symbols || module->kind == MODULE_VDSO;

	if (is_named)
		out->source = names->source =
			unwind_table_source(module_unwind_table(module), address);
	const ElfSymbol *symbol = is_named && !names->source
	                                  ? symbol_table_find(module_symbols(module), address)
	                                  : NULL;
	if (symbol) {
		names->text = symbol_table_name(module_symbols(module), symbol);
		start = symbol->address;
		end = start + symbol->size;
	} else if (!unwind_table_function(module_unwind_table(module), address, &start, &end)) {
		return;
	} else if (is_named && !names->source) {
		names->text = unwind_table_function_name(module_unwind_table(module), address);
	}
	out->function.name = names->text ? names->text : "";
	if (address + past_call - start > key->address)
		return;
	out->position = address + past_call - start;
	out->function.start = key->address - out->position;
	out->function.size = end - start;
}

void frame_names_describe_frame(void *context, const FrameKey *key, FrameDescription *out)
{
	FrameNames *names = context;
	HostModule *module = module_table_find(names->modules, key->module);

	g_clear_pointer(&names->text, g_free);
	g_clear_pointer(&names->source, g_free);
	if (runtime_set_describe_frame(names->runtimes, key, out))
		return;
	if (key->kind == TRACE_FRAME_KERNEL && key->module == names->unknown_id)
		out->function.name = key->address ? STACKLESS_NAME : UNSAMPLED_NAME;
	else if (key->kind == TRACE_FRAME_KERNEL)
		describe_kernel_frame(names, key->address, out);
	else if (!module)
		out->function.name =
			key->address == LEFT_OUT_ADDRESS ? GAP_FRAME_NAME : UNKNOWN_FRAME_NAME;
	else if (module->kind == MODULE_JIT)
		out->function.name = module->path;
	else
		describe_native_frame(names, module, key, out);
}

void frame_names_describe_module(void *context, uint32_t id, TraceModule *out)
{
	const FrameNames *names = context;
	const char *kernel_module =
		g_hash_table_lookup(names->kernel_modules, GUINT_TO_POINTER(id));
	const HostModule *module = module_table_find(names->modules, id);

	if (runtime_set_describe_module(names->runtimes, id, out))
		return;
	out->kind = module ? module->kind : kernel_module ? MODULE_KERNEL : MODULE_UNKNOWN;
	out->path = module ? module->path : kernel_module ? kernel_module : UNKNOWN_FRAME_NAME;
	out->is_executable = module && module->is_executable;
	out->problem = module ? module->problem : MODULE_PROBLEM_NONE;
	if (module && module->image) {
		out->build_id = module->image->build_id;
		out->load_segments = module->image->load_segments;
		out->load_segment_count = module->image->load_segment_count;
	}
}
