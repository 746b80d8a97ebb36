#include "agent/source/heap/allocators/own_code.h"

#include "common/arch/arch.h"

enum { MAX_FUNCTIONS = 256, MAX_FUNCTION_SIZE = 64 << 10 };

typedef struct {
	HostModule *module;
	GHashTable *known;
	GQueue unread; /* of ElfSymbol */
} Search;

static void add_function_at(Search *search, uint64_t address)
{
	const ElfSymbol *function = symbol_table_find(module_symbols(search->module), address);

	if (function && g_hash_table_size(search->known) < MAX_FUNCTIONS &&
	    g_hash_table_add(search->known, GSIZE_TO_POINTER(function->address)))
		g_queue_push_tail(&search->unread, (void *)function);
}

static void follow_jumps(Search *search, const ElfSymbol *function)
{
	const ElfImage *image = search->module->image;
	const Arch *arch = arch_by_elf_machine(image->machine);
	size_t size = MIN(function->size, MAX_FUNCTION_SIZE);
	g_autofree void *bytes = g_malloc(size);
	Cursor code =
		cursor_over(bytes, elf_image_read_loaded(image, function->address, bytes, size));

	while (arch && cursor_remaining(&code) && !code.failed) {
		CodeStep step = arch->decode(code, function->address + code.position);

		if (step.kind == STEP_JUMP || step.kind == STEP_BRANCH)
			add_function_at(search, step.target);
		cursor_bytes(&code, step.size);
	}
}

GHashTable *own_code_find(HostModule *module, const GArray *functions)
{
	Search search = { module, g_hash_table_new(NULL, NULL), G_QUEUE_INIT };

	for (guint i = 0; i < functions->len; i++)
		add_function_at(&search, g_array_index(functions, HeapFunction, i).address);
	while (!g_queue_is_empty(&search.unread))
		follow_jumps(&search, g_queue_pop_head(&search.unread));
	return search.known;
}
