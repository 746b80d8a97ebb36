#include "agent/runtime/v8/scripts.h"

#include "agent/runtime/v8/strings.h"

enum {
	STRETCH = 2048, /* in characters */
	STRETCHES_PER_READ = 32,
	MAX_COUNTED_LENGTH = 64 << 20,
	LINE_OFFSET_AFTER_NAME = 8,
};

typedef struct {
	char *name;
	uint32_t length;  /* of the source, as far as it may be counted */
	uint32_t counted; /* the stretches whose first line is known, less one */
	uint32_t lines_before[];
} Script;

static void script_free(void *script)
{
	g_free(((Script *)script)->name);
	g_free(script);
}

static bool is_unchanged(V8Heap *heap, const V8Object *script)
{
	return v8_heap_is_unchanged(
		heap, script,
		MAX(heap->build->layout.script_source, heap->build->layout.script_name) +
			sizeof(uint64_t));
}

static char *read_name(V8Heap *heap, const V8Object *script)
{
	V8Object string =
		v8_heap_object(heap, v8_object_word(script, heap->build->layout.script_name));

	if (!v8_is_string(&string))
		return string.type == heap->build->oddball_type ? g_strdup("") : NULL;
	char *name = v8_string_text(heap, &string);

	/* The rest of such a name is the source. */
	if (name && !g_ascii_strncasecmp(name, "data:", strlen("data:")))
		name[strlen("data:")] = '\0';
	return name;
}

static Script *find_script(V8Heap *heap, const V8Object *object)
{
	CodeKey key =
		v8_heap_key(heap, V8_KEPT_SCRIPT, object->address,
	                    v8_integer(v8_object_word(object, heap->build->layout.script_id)));
	Script *script = runtime_functions_find_code(heap->functions, &key);

	if (script)
		return script;
	V8Object source =
		v8_heap_object(heap, v8_object_word(object, heap->build->layout.script_source));
	g_autofree char *name = read_name(heap, object);
	uint32_t length =
		v8_is_string(&source) ? MIN(v8_string_length(&source), MAX_COUNTED_LENGTH) : 0;
	size_t size = sizeof *script + (length / STRETCH + 1) * sizeof *script->lines_before;

	if (!name || source.type == V8_NO_TYPE || !is_unchanged(heap, object))
		return NULL;
	script = g_malloc0(size);
	script->name = g_steal_pointer(&name);
	script->length = length;
	runtime_functions_keep_code(heap->functions, &key, script, size + strlen(script->name),
	                            script_free);
	return script;
}

const char *v8_script_name(V8Heap *heap, const V8Object *object)
{
	const Script *script = find_script(heap, object);

	return script ? script->name : NULL;
}

/* It looks at one more unit than `count`. */
static uint32_t count_line_ends(const uint16_t *text, size_t count)
{
	enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
	uint32_t ends = 0;

	for (size_t i = 0; i < count; i++)
		ends += (text[i] == '\n') | ((text[i] == '\r') & (text[i + 1] != '\n')) |
		        (text[i] == LINE_SEPARATOR) | (text[i] == PARAGRAPH_SEPARATOR);
	return ends;
}

/* Counts on from the last stretch that is known, up to `position`. */
static V8TextOutcome count_lines(V8Heap *heap, const V8Object *object, Script *script,
                                 uint32_t position, uint32_t *lines)
{
	V8Object source =
		v8_heap_object(heap, v8_object_word(object, heap->build->layout.script_source));
	uint32_t stretch = MIN(script->counted, position / STRETCH);
	uint32_t most = MIN(position - stretch * STRETCH, STRETCHES_PER_READ * STRETCH);
	g_autofree uint16_t *text = g_new(uint16_t, most + 1);

	for (;;) {
		uint32_t count = MIN(position - stretch * STRETCH, most), done = 0;
		V8TextOutcome outcome =
			v8_string_copy(heap, &source, stretch * STRETCH, count + 1, text);

		if (outcome != V8_TEXT_READ)
			return outcome;
		if (!is_unchanged(heap, object))
			return V8_TEXT_BROKEN;
		for (; done + STRETCH <= count; done += STRETCH, stretch++)
			script->lines_before[stretch + 1] = script->lines_before[stretch] +
			                                    count_line_ends(text + done, STRETCH);
		script->counted = MAX(script->counted, stretch);
		if (stretch * STRETCH + count - done == position) {
			*lines = script->lines_before[stretch] +
			         count_line_ends(text + done, count - done);
			return V8_TEXT_READ;
		}
	}
}

bool v8_script_line(V8Heap *heap, const V8Object *object, uint32_t position, uint32_t *line)
{
	Script *script = find_script(heap, object);
	int64_t first = v8_integer(
		v8_object_word(object, heap->build->layout.script_name + LINE_OFFSET_AFTER_NAME));
	uint32_t lines = 0;

	if (!script)
		return false;
	V8TextOutcome outcome = position == 0 ? V8_TEXT_READ
	                        : position < script->length
	                                ? count_lines(heap, object, script, position, &lines)
	                                : V8_TEXT_HIDDEN;

	*line = outcome == V8_TEXT_READ ? MAX(first + lines + 1, 0) : 0;
	/* What remains of a process that has crashed has no source. */
	return outcome != V8_TEXT_BROKEN || (!heap->memory.thread && heap->memory.remains);
}
