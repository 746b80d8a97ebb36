#include "agent/source/heap/allocators/functions.h"

#include <string.h>

#include "agent/source/heap/allocators/names.h"
#include "common/arch/arch.h"

enum { MAX_HOPS = 4, MAX_PASSING_SIZE = 12 };

/* reallocarray() is not among them, since it ends in realloc(). */
const FunctionName c_functions[] = {
	{ "free", HEAP_FREE, USE_BASIC },
	{ "malloc", HEAP_MALLOC, USE_BASIC },
	{ "calloc", HEAP_CALLOC, USE_BASIC },
	{ "realloc", HEAP_REALLOC, USE_BASIC },
	{ "free_sized", HEAP_FREE, USE_STANDARD },
	{ "free_aligned_sized", HEAP_FREE, USE_STANDARD },
	{ "posix_memalign", HEAP_POSIX_MEMALIGN, USE_STANDARD },
	{ "aligned_alloc", HEAP_MEMALIGN, USE_STANDARD },
	{ "memalign", HEAP_MEMALIGN, USE_STANDARD },
	{ "valloc", HEAP_MALLOC, USE_STANDARD },
	{ "pvalloc", HEAP_MALLOC, USE_STANDARD },
	{ 0 },
};

const FunctionName cxx_operators[] = {
	{ "_ZdlPvm", HEAP_FREE, USE_STANDARD },
	{ "_ZdlPv", HEAP_FREE, USE_STANDARD },
	{ "_Znwm", HEAP_MALLOC, USE_STANDARD },
	{ "_ZdaPvm", HEAP_FREE, USE_STANDARD },
	{ "_ZdaPv", HEAP_FREE, USE_STANDARD },
	{ "_Znam", HEAP_MALLOC, USE_STANDARD },
	{ "_ZdlPvRKSt9nothrow_t", HEAP_FREE, USE_STANDARD },
	{ "_ZdaPvRKSt9nothrow_t", HEAP_FREE, USE_STANDARD },
	{ "_ZnwmRKSt9nothrow_t", HEAP_MALLOC, USE_STANDARD },
	{ "_ZnamRKSt9nothrow_t", HEAP_MALLOC, USE_STANDARD },
	{ "_ZdlPvmSt11align_val_t", HEAP_FREE, USE_STANDARD },
	{ "_ZdaPvmSt11align_val_t", HEAP_FREE, USE_STANDARD },
	{ "_ZdlPvSt11align_val_t", HEAP_FREE, USE_STANDARD },
	{ "_ZdaPvSt11align_val_t", HEAP_FREE, USE_STANDARD },
	{ "_ZnwmSt11align_val_t", HEAP_MALLOC, USE_STANDARD },
	{ "_ZnamSt11align_val_t", HEAP_MALLOC, USE_STANDARD },
	{ "_ZdlPvSt11align_val_tRKSt9nothrow_t", HEAP_FREE, USE_STANDARD },
	{ "_ZdaPvSt11align_val_tRKSt9nothrow_t", HEAP_FREE, USE_STANDARD },
	{ "_ZnwmSt11align_val_tRKSt9nothrow_t", HEAP_MALLOC, USE_STANDARD },
	{ "_ZnamSt11align_val_tRKSt9nothrow_t", HEAP_MALLOC, USE_STANDARD },
	{ 0 },
};

typedef struct {
	HeapFunction function;
	uint64_t size;
	bool is_called;
} Candidate;

typedef struct {
	const Linkage *linkage;
	const LinkedFile *file;
	const char *prefix;
	GArray *candidates; /* each address once, the most used first */
} Choice;

static Candidate *candidate_at(const Choice *choice, uint64_t address)
{
	for (guint i = 0; i < choice->candidates->len; i++)
		if (g_array_index(choice->candidates, Candidate, i).function.address == address)
			return &g_array_index(choice->candidates, Candidate, i);
	return NULL;
}

/* A file that has the allocator linked into it calls it without importing anything. */
static bool is_called(const Choice *choice, const FunctionName *listed, const char *name,
                      const HeapName *symbol)
{
	if (!symbol->dynamic_index || choice->file->module->is_executable)
		return true;
	if (listed->use != USE_OWN && !*choice->prefix && choice->file != choice->linkage->serving)
		return false;
	return listed->use == USE_BASIC || linkage_imports(choice->linkage, name);
}

static void consider(Choice *choice, const FunctionName *listed)
{
	g_autofree char *name = g_strconcat(choice->prefix, listed->name, NULL);
	const HeapName *symbol = heap_names_find(choice->file->module, name);

	if (!symbol)
		return;
	Candidate added = { { symbol->address, listed->call },
		            symbol->size,
		            is_called(choice, listed, name, symbol) };
	Candidate *alias = candidate_at(choice, symbol->address);

	if (alias)
		alias->is_called |= added.is_called;
	else
		g_array_append_val(choice->candidates, added);
}

/* Where a function leads that is only a jump, perhaps after a mark for indirect calls; or 0. */
static uint64_t jump_target(const ElfImage *image, const Candidate *candidate)
{
	const Arch *arch = arch_by_elf_machine(image->machine);
	uint64_t address = candidate->function.address;
	uint8_t bytes[MAX_PASSING_SIZE];

	if (!arch || candidate->size > sizeof bytes)
		return 0;
	Cursor code =
		cursor_over(bytes, elf_image_read_loaded(image, address, bytes, candidate->size));

	while (cursor_remaining(&code) && !code.failed) {
		CodeStep step = arch->decode(code, address + code.position);

		if (step.kind == STEP_JUMP)
			return step.target;
		if (step.kind != STEP_PLAIN)
			break;
		cursor_slice(&code, step.size);
	}
	return 0;
}

/* The function of the same file that the stub at this address is for, or 0. */
static uint64_t behind_stub(HostModule *module, uint64_t address)
{
	const ElfSymbol *stub = symbol_table_find(module_symbols(module), address);
	g_autofree char *name = stub ? symbol_table_name(module_symbols(module), stub) : NULL;

	if (!name || !g_str_has_suffix(name, "@plt"))
		return 0;
	*strrchr(name, '@') = '\0';
	const HeapName *symbol = heap_names_find(module, name);

	return symbol ? symbol->address : 0;
}

static void hand_on_call(const Choice *choice, Candidate *from)
{
	HostModule *module = choice->file->module;
	uint64_t target = from->is_called ? jump_target(module->image, from) : 0;

	if (!target)
		return;
	Candidate *to =
		candidate_at(choice, target) ?: candidate_at(choice, behind_stub(module, target));

	if (to && to != from) {
		from->is_called = false;
		to->is_called = true;
	}
}

GArray *heap_functions_choose(const Linkage *linkage, const LinkedFile *file,
                              const Allocator *allocator, const char *prefix)
{
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(HeapFunction));
	Choice choice = { linkage, file, prefix, candidates };

	for (const FunctionName *const *list = allocator->functions; *list; list++)
		for (const FunctionName *listed = *list; listed->name; listed++)
			consider(&choice, listed);
	for (int hop = 0; hop < MAX_HOPS && module_is_open(file->module); hop++)
		for (guint i = 0; i < candidates->len; i++)
			hand_on_call(&choice, &g_array_index(candidates, Candidate, i));
	for (guint i = candidates->len; i-- > 0;)
		if (g_array_index(candidates, Candidate, i).is_called)
			g_array_append_val(functions,
			                   g_array_index(candidates, Candidate, i).function);
	return functions;
}
