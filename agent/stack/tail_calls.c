#include "agent/stack/tail_calls.h"

#include <string.h>

/* The innermost, since each costs a read of its file. */
enum { MAX_FRAMES_EXAMINED = 8 };

/* NULL unless it is native code in a file that is open. */
static HostModule *locate(const ModuleTable *modules, FrameKey key, uint64_t *address)
{
	HostModule *module =
		key.kind <= TRACE_FRAME_RETURN ? module_table_find(modules, key.module) : NULL;

	return module && module->kind == MODULE_FILE && module->unwind &&
	                       module_address_of(module,
	                                         key.address - (key.kind == TRACE_FRAME_RETURN),
	                                         address)
	               ? module
	               : NULL;
}

/* The compiler moves a function's unlikely parts away, and jumps there. */
static bool is_in_cold_part(HostModule *module, uint64_t address)
{
	const ElfSymbol *symbol = symbol_table_find(module_symbols(module), address);
	g_autofree char *name = symbol ? symbol_table_name(module_symbols(module), symbol) : NULL;

	return name && strstr(name, ".cold");
}

static bool find_vanished(const ModuleTable *modules, FrameKey callee, FrameKey caller,
                          FrameKey *vanished)
{
	uint64_t inner, call;
	CodeRange called;
	HostModule *module = locate(modules, caller, &call),
		   *inner_module = locate(modules, callee, &inner);

	if (!module || !inner_module || caller.kind != TRACE_FRAME_RETURN ||
	    !unwind_table_callee(module->unwind, call + 1, &called))
		return false;
	if (inner_module == module &&
	    (code_range_holds(called, inner) || is_in_cold_part(module, inner)))
		return false;
	*vanished = (FrameKey){ module->id, TRACE_FRAME_ENTRY,
		                caller.address + called.start - (call + 1) };
	return module_address_of(module, vanished->address, &call) && call == called.start;
}

void tail_calls_restore(const ModuleTable *modules, MixedStack *stack)
{
	FrameKey vanished;

	for (size_t i = MIN(stack->key_count, MAX_FRAMES_EXAMINED); i-- > 1;)
		if (find_vanished(modules, stack->keys[i - 1], stack->keys[i], &vanished))
			mixed_stack_insert(stack, i, vanished);
}
