#include "agent/runtime/v8/functions.h"

#include "agent/runtime/v8/scripts.h"
#include "agent/runtime/v8/strings.h"
#include "common/runtime/v8/names.h"

enum {
	WORD = sizeof(uint64_t),
	SCOPE_OLD_FIRST_LOCAL = 3,
};

typedef struct {
	V8Object function;
	V8Object script;
	uint32_t tag;
} Identity;

/* What a function's scope has after its locals. */
typedef struct {
	uint64_t name; /* or 0 */
	uint64_t variable;
	uint64_t inferred_name; /* from where it was assigned, as in `exports.parse` */
	uint64_t start;         /* in newer versions, these two come before the locals */
	uint64_t end;
} ScopeTail;

static bool has_script(const V8Heap *heap, const Identity *identity)
{
	return identity->script.type == heap->build->layout.script_type;
}

static bool identify(V8Heap *heap, uint64_t address, Identity *identity)
{
	const struct v8_layout *layout = &heap->build->layout;
	V8Object *function = &identity->function, *script = &identity->script;

	*function = v8_heap_object(heap, address);
	if (function->type != layout->function_type)
		return false;
	uint64_t script_address = v8_object_word(function, layout->function_script);

	if (script_address != heap->last_script.address)
		heap->last_script = v8_heap_object(heap, script_address);
	*script = heap->last_script;
	if (layout->debug_info_type && script->type == layout->debug_info_type)
		*script = v8_heap_object(heap, v8_object_word(script, V8_DEBUG_INFO_SCRIPT));
	identity->tag = v8_function_tag(
		layout, &function->head,
		has_script(heap, identity) ? v8_object_word(script, layout->script_id) : 0);
	return has_script(heap, identity) || script->type == heap->build->oddball_type;
}

static bool is_integer(uint64_t word)
{
	return (uint32_t)word == 0;
}

/* A new text, which is empty if there is no name; or NULL. */
static char *read_optional_name(V8Heap *heap, uint64_t address)
{
	if (!address)
		return g_strdup("");
	V8Object string = v8_heap_object(heap, address);

	if (string.type == heap->build->oddball_type)
		return g_strdup("");
	return v8_is_string(&string) ? v8_string_text(heap, &string) : NULL;
}

/* V8 exports only where the locals begin, so the rest must have the right shape. */
static char *read_scope(V8Heap *heap, const V8Object *scope, uint32_t *position)
{
	const V8Build *build = heap->build;
	uint64_t locals = v8_object_word(scope, (1 + build->layout.scope_local_count) * WORD);
	uint64_t first_local = (uint64_t)(1 + build->layout.scope_first_local) * WORD;
	uint64_t at = v8_scope_tail(&build->layout, scope->address, locals);
	bool ends_in_position = build->layout.scope_first_local == SCOPE_OLD_FIRST_LOCAL;
	ScopeTail tail = { .start = v8_object_word(scope, first_local - 2 * WORD),
		           .end = v8_object_word(scope, first_local - WORD) };

	if (!is_integer(locals) ||
	    !process_memory_read(&heap->memory, at, &tail,
	                         ends_in_position ? sizeof tail : offsetof(ScopeTail, start)) ||
	    !is_integer(tail.variable) || !is_integer(tail.start) || !is_integer(tail.end) ||
	    tail.start > tail.end)
		return NULL;
	g_autofree char *name = read_optional_name(heap, tail.name);
	uint64_t now[3];

	if (name && !*name) {
		g_free(name);
		name = read_optional_name(heap, tail.inferred_name);
	}
	*position = v8_integer(tail.start);
	return process_memory_read(&heap->memory, at, now, sizeof now) &&
	                       memcmp(now, &tail, sizeof now) == 0
	               ? g_steal_pointer(&name)
	               : NULL;
}

static RuntimeFunction *read_scripted(V8Heap *heap, const Identity *identity)
{
	const struct v8_layout *layout = &heap->build->layout;
	const V8Object *function = &identity->function;
	g_autofree char *name = NULL;
	uint32_t position = 0, line;

	/* The first is the script's own code. */
	if (v8_function_number(layout, &function->head) == 0) {
		name = g_strdup("");
	} else {
		V8Object scope =
			v8_heap_object(heap, v8_object_word(function, layout->function_name));

		name = scope.type == heap->build->scope_type ? read_scope(heap, &scope, &position)
		                                             : NULL;
	}
	const char *file = name ? v8_script_name(heap, &identity->script) : NULL;

	if (!file || !v8_script_line(heap, &identity->script, position, &line))
		return NULL;
	g_autofree char *shown = *name ? g_steal_pointer(&name) : v8_anonymous_name(file, line);

	return runtime_functions_add(heap->functions, heap->module, shown, file, line);
}

/* One that Node or an add-on provides has a frame in some tiers only, so its native code stands for
 * it. */
static bool is_provided(V8Heap *heap, const V8Object *function)
{
	uint64_t data = v8_object_word(function, heap->build->layout.function_name - WORD);

	return v8_heap_object(heap, data).type == heap->build->template_type;
}

static bool read_function(V8Heap *heap, const Identity *identity, V8Function *function)
{
	const struct v8_layout *layout = &heap->build->layout;

	function->is_built_in = !has_script(heap, identity);
	if (function->is_built_in) {
		g_autofree char *name = read_optional_name(
			heap, v8_object_word(&identity->function, layout->function_name));

		if (!name)
			return false;
		if (*name && !is_provided(heap, &identity->function))
			function->shown =
				runtime_functions_add(heap->functions, heap->module, name, "", 0);
	} else if (!(function->shown = read_scripted(heap, identity))) {
		return false;
	}
	V8Object now = v8_heap_object(heap, identity->function.address);

	return now.type == layout->function_type &&
	       v8_function_number(layout, &now.head) ==
	               v8_function_number(layout, &identity->function.head) &&
	       v8_object_word(&now, layout->function_name) ==
	               v8_object_word(&identity->function, layout->function_name);
}

static V8Function *find_kept(const V8Heap *heap, uint64_t address, uint32_t tag)
{
	CodeKey key = v8_heap_key(heap, V8_KEPT_FUNCTION, address, tag);

	return runtime_functions_find_code(heap->functions, &key);
}

static V8Function *add_function(V8Heap *heap, uint64_t address, const Identity *identity)
{
	CodeKey key = v8_heap_key(heap, V8_KEPT_FUNCTION, address, identity->tag);
	V8Function read = { .address = address, .tag = identity->tag };

	if (!read_function(heap, identity, &read))
		return NULL;
	V8Function *function = g_memdup2(&read, sizeof read);

	runtime_functions_keep_code(heap->functions, &key, function, sizeof read, g_free);
	return function;
}

V8Function *v8_function_find(V8Heap *heap, uint64_t address, uint32_t tag)
{
	V8Function *function = find_kept(heap, address, tag);
	Identity identity;

	if (function || !identify(heap, address, &identity) || identity.tag != tag)
		return function;
	return add_function(heap, address, &identity);
}

V8Function *v8_function_at(V8Heap *heap, uint64_t address)
{
	Identity identity;

	if (!identify(heap, address, &identity))
		return NULL;
	return find_kept(heap, address, identity.tag) ?: add_function(heap, address, &identity);
}

uint64_t v8_function_data(V8Heap *heap, uint64_t address)
{
	return process_memory_word(&heap->memory, address - 1 + WORD);
}
