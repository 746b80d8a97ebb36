/*
 * A frame does not point to its code, and its closure may have newer code by now, or never had this
 * one, as when a running loop was optimized. So code is found by its header, which is before it.
 *
 * The invariant: code is moved, freed and replaced, so what was read serves a frame only if the
 * function is the same, and so are the instructions around the frame's address.
 */
#include "agent/runtime/v8/code.h"

#include "common/base/clock.h"

#define FIRST_PAUSE_NS (20ULL * NS_PER_MS)
#define LONGEST_PAUSE_NS (3600ULL * NS_PER_SECOND)

enum {
	PAUSE_GROWTH = 64,
	CODE_ALIGNMENT = 32,
	SMALLEST_PAGE_SIZE = 4096,
	MAX_SEARCH_STEP = 64 << 10,
	MAX_CODE_SIZE = 1 << 20,
	MAX_FALSE_HEADERS = 1024,
};

static void code_free(void *code)
{
	v8_inlining_free(((V8Code *)code)->inlining);
	g_free(code);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(V8Code, code_free)

static uint64_t line_of(uint64_t address)
{
	return address & -(uint64_t)V8_LINE_SIZE;
}

static bool code_ran(const V8Code *code, uint64_t address, uint32_t line_hash)
{
	uint64_t offset = address - code->start;

	return offset < code->size &&
	       (!code->inlining || v8_inlining_covers(code->inlining, offset)) &&
	       code->line_hashes[(address - line_of(code->start)) / V8_LINE_SIZE] == line_hash;
}

/* A search may have failed only because the collector was at work, so it is tried again, ever more
 * seldom. */
typedef struct {
	uint64_t pause_ns;
	uint64_t until_ns;
} Absence;

static bool is_known_absent(const V8Heap *heap, uint64_t address, uint32_t tag)
{
	CodeKey key = v8_heap_key(heap, V8_KEPT_NO_CODE, address, tag);
	const Absence *absence = runtime_functions_find_code(heap->functions, &key);

	return absence && heap->stack->raw->header->time_ns < absence->until_ns;
}

static void keep_absence(const V8Heap *heap, uint64_t address, uint32_t tag)
{
	CodeKey key = v8_heap_key(heap, V8_KEPT_NO_CODE, address, tag);
	Absence *absence = runtime_functions_find_code(heap->functions, &key);

	if (!absence) {
		absence = g_new0(Absence, 1);
		runtime_functions_keep_code(heap->functions, &key, absence, sizeof *absence,
		                            g_free);
	}
	absence->pause_ns =
		CLAMP(absence->pause_ns * PAUSE_GROWTH, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
	absence->until_ns = heap->stack->raw->header->time_ns + absence->pause_ns;
}

/* The address of the last header before `address`, or 0. */
static uint64_t find_header(V8Heap *heap, uint64_t address)
{
	const V8CodeLayout *layout = &heap->build->code;
	uint64_t next = (address & -(uint64_t)CODE_ALIGNMENT) - layout->header_size;
	size_t step = 0, tries = 0;

	while (address - next < MAX_CODE_SIZE && tries < MAX_FALSE_HEADERS) {
		uint64_t from = (next - step) & -(uint64_t)SMALLEST_PAGE_SIZE;
		g_autofree uint64_t *words =
			process_memory_copy(&heap->memory, from, next + sizeof *words - from);

		/* A long step can reach past the beginning of the mapping. */
		if (!words && !step)
			return 0;
		step = words ? MIN(2 * step + SMALLEST_PAGE_SIZE, MAX_SEARCH_STEP) : 0;
		for (; words && next - from < MAX_CODE_SIZE; next -= CODE_ALIGNMENT) {
			uint64_t map = words[(next - from) / sizeof *words];

			tries += v8_is_object(map);
			if (v8_heap_type_by_map(heap, map) == layout->header_type)
				return next;
		}
	}
	return 0;
}

/* Its type is V8_NO_TYPE unless the two point to each other. */
static V8Object read_description(V8Heap *heap, uint64_t header)
{
	const V8CodeLayout *layout = &heap->build->code;
	V8Object code = v8_heap_object(
		heap, layout->header_code
			      ? process_memory_word(&heap->memory, header + layout->header_code)
			      : header + 1);
	uint64_t start = layout->header_code ? v8_object_word(&code, layout->code_start)
	                                     : code.address - 1 + layout->header_size;

	if (code.type != layout->code_type || start != header + layout->header_size)
		code.type = V8_NO_TYPE;
	return code;
}

static size_t line_count(uint64_t start, uint32_t size)
{
	return (start + size - line_of(start) + V8_LINE_SIZE - 1) / V8_LINE_SIZE;
}

/* `data` is NULL unless it is optimized. */
static V8Code *read_instructions(V8Heap *heap, const V8Object *description, const V8Object *data,
                                 uint64_t start, uint32_t size, uint32_t wanted)
{
	size_t count = line_count(start, size);
	g_autofree struct v8_line *lines =
		process_memory_copy(&heap->memory, line_of(start), count * sizeof *lines);

	if (!lines)
		return NULL;
	g_autoptr(V8Code) code = g_malloc(sizeof *code + count * sizeof *code->line_hashes);

	*code = (V8Code){ .start = start, .size = size };
	for (size_t i = 0; i < count; i++)
		code->line_hashes[i] = v8_line_hash(&lines[i]);
	if (data)
		code->inlining = v8_inlining_read(
			heap, description, data,
			cursor_over((const uint8_t *)lines + start % V8_LINE_SIZE, size), wanted);
	return code->inlining || !data ? g_steal_pointer(&code) : NULL;
}

static V8Code *read_code(V8Heap *heap, const V8Function *function, uint64_t header,
                         uint64_t address)
{
	const V8CodeLayout *layout = &heap->build->code;
	V8Object description = read_description(heap, header);
	uint64_t start = header + layout->header_size;
	uint32_t size = v8_object_u32(&description, layout->code_size);

	if (description.type == V8_NO_TYPE || size > MAX_CODE_SIZE || address - start >= size)
		return NULL;
	V8Object data = v8_heap_object(heap, v8_object_word(&description, layout->code_data));
	uint64_t owner = data.type == layout->bytecode_type ? 0 : v8_inlining_owner(heap, &data);

	/* Baseline code does not say whose it is, but its function does. */
	if (owner ? owner != function->address
	          : v8_function_data(heap, function->address) != description.address)
		return NULL;
	g_autoptr(V8Code) code = read_instructions(heap, &description, owner ? &data : NULL, start,
	                                           size, address - start);

	return code && v8_heap_is_unchanged(heap, &description,
	                                    layout->code_positions + sizeof owner)
	               ? g_steal_pointer(&code)
	               : NULL;
}

/* The collector rewrites the pointers in instructions, so one start can have many hashes. */
static const V8Code *keep_code(const V8Heap *heap, V8Function *function, V8Code *code)
{
	size_t count = line_count(code->start, code->size), replaced = 0;
	uint64_t hash = function->address;

	for (size_t i = 0; i < count; i++)
		hash = mix_hash(hash, code->line_hashes[i]);
	CodeKey key = v8_heap_key(heap, V8_KEPT_CODE, code->start, hash);

	while (replaced < V8_RECENT_CODES - 1 && function->codes[replaced].start != code->start)
		replaced++;
	memmove(function->codes + 1, function->codes, replaced * sizeof *function->codes);
	function->codes[0] = (V8CodeName){ code->start, code->size, hash };
	runtime_functions_keep_code(
		heap->functions, &key, code,
		sizeof *code + count * sizeof *code->line_hashes +
			(code->inlining ? v8_inlining_memory(code->inlining) : 0),
		code_free);
	return code;
}

static const V8Code *find_kept(const V8Heap *heap, const V8Function *function, uint64_t address,
                               uint32_t line_hash)
{
	for (const V8CodeName *name = function->codes; name < function->codes + V8_RECENT_CODES;
	     name++) {
		CodeKey key = v8_heap_key(heap, V8_KEPT_CODE, name->start, name->hash);
		const V8Code *code = address - name->start < name->size
		                             ? runtime_functions_find_code(heap->functions, &key)
		                             : NULL;

		if (code && code_ran(code, address, line_hash))
			return code;
	}
	return NULL;
}

static uint32_t hash_line_now(V8Heap *heap, uint64_t address)
{
	struct v8_line line;

	return process_memory_read(&heap->memory, line_of(address), &line, sizeof line)
	               ? v8_line_hash(&line)
	               : V8_NO_LINE_HASH;
}

const V8Code *v8_code_find(V8Heap *heap, V8Function *function, uint64_t address, uint32_t line_hash)
{
	uint64_t page = address & -(uint64_t)SMALLEST_PAGE_SIZE;

	/* The agent gets a sample with no hash at once. */
	line_hash = line_hash ?: hash_line_now(heap, address);
	const V8Code *kept = find_kept(heap, function, address, line_hash);
	uint32_t question = mix_hash(function->address, line_hash) | 1;

	if (kept || is_known_absent(heap, page, 0) ||
	    is_known_absent(heap, line_of(address), question) || !line_hash ||
	    hash_line_now(heap, address) != line_hash)
		return kept;
	uint64_t header = find_header(heap, address);
	g_autoptr(V8Code) code = header ? read_code(heap, function, header, address) : NULL;

	if (code)
		return code_ran(code, address, line_hash)
		               ? keep_code(heap, function, g_steal_pointer(&code))
		               : NULL;
	/* With no header at all, it is in WebAssembly or in a copy of the built-in functions. */
	if (header)
		keep_absence(heap, line_of(address), question);
	else
		keep_absence(heap, page, 0);
	return NULL;
}
