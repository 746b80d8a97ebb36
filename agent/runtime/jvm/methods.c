#include "agent/runtime/jvm/methods.h"

#include "common/base/clock.h"
#include "common/runtime/jvm/names.h"

enum { MAX_SYMBOL_SIZE = 1024, MAX_LINES_SIZE = 64 << 10, HAS_LINES = 1 };

typedef struct {
	struct jvm_method_marks marks;
	uint64_t class;
	uint64_t lines_room; /* for the table of lines and what follows it; 0 if there is none */
} Found;

/* What was last found at an address. */
typedef struct {
	const JavaMethod *method;
	int64_t time_ns;
} Sighting;

static uint64_t pool_entry(JvmReader *reader, uint64_t pool, uint16_t index)
{
	return process_memory_word(&reader->memory,
	                           pool + reader->layout->kernel.sizeof_pool + index * sizeof pool);
}

/* As the kernel's step does. */
static bool read_marks(JvmReader *reader, uint64_t address, Found *found)
{
	const struct jvm_layout *kernel = &reader->layout->kernel;
	struct jvm_method_marks *marks = &found->marks;
	ProcessMemory *memory = &reader->memory;
	uint8_t bytes[UINT8_MAX];
	Cursor header = cursor_over(bytes, kernel->sizeof_const);

	memory->failed = false;
	marks->constants = process_memory_word(memory, address + kernel->method_const);
	if (!process_memory_read(memory, marks->constants, bytes, kernel->sizeof_const))
		return false;
	marks->sizes =
		jvm_field(&header, kernel->const_code_size, sizeof(uint64_t)) & JVM_SIZES_MASK;
	uint64_t code_end = kernel->sizeof_const + (uint16_t)marks->sizes;
	uint64_t size =
		jvm_field(&header, reader->layout->const_size, sizeof(int32_t)) * sizeof(uint64_t);
	bool has_lines = jvm_field(&header, reader->layout->const_flags, 1) & HAS_LINES;

	found->lines_room = has_lines && size > code_end ? size - code_end : 0;
	marks->pool = jvm_field(&header, kernel->const_pool, sizeof(uint64_t));
	found->class = process_memory_word(memory, marks->pool + kernel->pool_holder);
	marks->name = pool_entry(reader, marks->pool, marks->sizes >> 16);
	marks->class_name = process_memory_word(memory, found->class + kernel->class_name);
	marks->name_head = process_memory_word(memory, marks->name);
	marks->class_name_head = process_memory_word(memory, marks->class_name);
	if (memory->failed || header.failed)
		return false;
	marks->lines = process_memory_word(memory, marks->constants + code_end);
	memory->failed = false;
	return true;
}

/* A new text, or NULL. `head` gives its length, and becomes what was read along with it. */
static char *read_symbol(JvmReader *reader, uint64_t symbol, __u64 *head)
{
	const JvmLayout *layout = reader->layout;
	size_t length = MIN((uint16_t)(*head >> layout->symbol_length * 8), MAX_SYMBOL_SIZE);
	g_autofree char *bytes = process_memory_copy(
		&reader->memory, symbol, MAX(layout->symbol_text + length, sizeof *head));

	if (!bytes || !length)
		return NULL;
	memcpy(head, bytes, sizeof *head);
	return g_utf8_make_valid(bytes + layout->symbol_text, (gssize)length);
}

/* A new path below the root of the sources, such as "java/util/HashMap.java". It may be empty. */
static char *read_source_path(JvmReader *reader, const Found *found, const char *class)
{
	const JvmLayout *layout = reader->layout;
	uint64_t owner = layout->is_source_in_pool ? found->marks.pool : found->class;
	uint16_t index = process_memory_number(&reader->memory, owner + layout->source_file_index,
	                                       sizeof index);

	/* The JVM's own methods for handles have a tiny pool, with the index of their class's. */
	if (!index ||
	    index >= process_memory_number(&reader->memory, found->marks.pool + layout->pool_length,
	                                   sizeof(int32_t)))
		return g_strdup("");
	uint64_t symbol = pool_entry(reader, found->marks.pool, index);
	__u64 head = process_memory_word(&reader->memory, symbol);
	g_autofree char *file = read_symbol(reader, symbol, &head);
	const char *slash = strrchr(class, '/');

	if (!file)
		return g_strdup("");
	return g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, file);
}

static int32_t signed_number(const JvmLayout *layout, Cursor *stream)
{
	uint32_t number = jvm_compressed_number(layout, stream);

	return (int32_t)(number >> 1 ^ -(number & 1));
}

/* Each entry is a step in bytecode and line: both in one byte, or else in two numbers. */
static bool next_line(const JvmLayout *layout, Cursor *table, uint32_t *bytecode, uint32_t *line)
{
	enum { LONG_FORM = 0xff, LINE_BITS = 3 };
	uint8_t byte = cursor_u8(table);

	*bytecode += byte == LONG_FORM ? signed_number(layout, table) : byte >> LINE_BITS;
	*line += byte == LONG_FORM ? signed_number(layout, table) : byte % (1 << LINE_BITS);
	return byte && !table->failed;
}

/* The entries are in no order. */
uint32_t java_method_line(const JvmLayout *layout, const JavaMethod *method, uint32_t bytecode)
{
	Cursor table = cursor_over(method->lines, method->lines_size);
	uint32_t start = 0, line = 0, best_start = 0, best_line = 0;

	while (next_line(layout, &table, &start, &line)) {
		if (start == bytecode)
			return line;
		if (start < bytecode && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return best_line;
}

/* A new method with no function yet. */
static JavaMethod *read_lines(JvmReader *reader, const Found *found)
{
	size_t room = MIN(found->lines_room, MAX_LINES_SIZE);
	JavaMethod *method = g_malloc0(sizeof *method + room);
	Cursor table = cursor_over(method->lines, room);
	uint32_t bytecode = 0, line = 0;

	if (room)
		process_memory_read(&reader->memory,
		                    found->marks.constants + reader->layout->kernel.sizeof_const +
		                            (uint16_t)found->marks.sizes,
		                    method->lines, room);
	while (next_line(reader->layout, &table, &bytecode, &line))
		method->lines_size = room - cursor_remaining(&table);
	return g_realloc(method, sizeof *method + method->lines_size);
}

/* The names are read last, and their Symbols must still be those of the tag. */
static const JavaMethod *read_method(JvmReader *reader, const CodeKey *key, Found *found)
{
	struct jvm_method_marks *marks = &found->marks;
	g_autofree JavaMethod *method = read_lines(reader, found);
	g_autofree char *class = read_symbol(reader, marks->class_name, &marks->class_name_head);
	g_autofree char *file = class ? read_source_path(reader, found, class) : NULL;
	g_autofree char *own_name = read_symbol(reader, marks->name, &marks->name_head);

	if (!class || !own_name || reader->memory.failed ||
	    jvm_method_tag(&reader->layout->kernel, marks) != (uint32_t)key->tag)
		return NULL;
	g_autofree char *name = java_method_name(class, own_name);

	method->function = runtime_functions_add(reader->functions, reader->library, name, file,
	                                         java_method_line(reader->layout, method, 0));
	runtime_functions_keep_code(reader->functions, key, method,
	                            sizeof *method + method->lines_size, g_free);
	return g_steal_pointer(&method);
}

const JavaMethod *java_method_find(JvmReader *reader, uint64_t address, uint32_t tag)
{
	CodeKey key = jvm_reader_key(reader, JVM_INTERPRETED, address, tag);
	const JavaMethod *method = runtime_functions_find_code(reader->functions, &key);
	Found found;

	if (method || !read_marks(reader, address, &found))
		return method;
	return read_method(reader, &key, &found);
}

static const JavaMethod *read_method_at(JvmReader *reader, uint64_t address)
{
	Found found;

	if (!read_marks(reader, address, &found))
		return NULL;
	CodeKey key = jvm_reader_key(reader, JVM_INTERPRETED, address,
	                             jvm_method_tag(&reader->layout->kernel, &found.marks));

	return runtime_functions_find_code(reader->functions, &key)
	               ?: read_method(reader, &key, &found);
}

const JavaMethod *java_method_at(JvmReader *reader, uint64_t address, int64_t since_ns)
{
	CodeKey key = jvm_reader_key(reader, JVM_KEPT_SIGHTING, address, 0);
	Sighting *last = runtime_functions_find_code(reader->functions, &key);

	if (!last) {
		last = g_new0(Sighting, 1);
		runtime_functions_keep_code(reader->functions, &key, last, sizeof *last, g_free);
	}
	if (!last->method || last->time_ns < since_ns) {
		last->time_ns = monotonic_ns();
		last->method = read_method_at(reader, address);
	}
	return last->method;
}
