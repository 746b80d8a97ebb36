#include "common/elf/go_table.h"

#include "common/arch/arch.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
	HEADER_SIZE = 72,
	FUNCTION_SIZE = 44,
	MAX_FUNCTIONS = 1 << 21,
	MAX_NAME_SIZE = 1024,
	MAX_DEPTHS_SIZE = 8192,
	SEARCH_STEP = 1 << 16,
	MAX_SEARCH_SIZE = 1 << 28,
	FLAG_WRITES_SP = 1 << 1,
	MODULE_DATA_TEXT_OFFSET = 176,
};

typedef struct {
	uint32_t start;  /* from `text` */
	uint32_t record; /* from `functions` */
} IndexEntry;

struct GoTable {
	const ElfImage *image;
	uint8_t quantum;
	bool has_start_lines;
	uint64_t text;
	uint64_t names;
	uint64_t depths;
	uint64_t functions;
	size_t count;
	IndexEntry *index; /* one more than `count`, for the end */
};

static Cursor read_at(const ElfImage *image, uint64_t address, void *buffer, size_t size)
{
	return cursor_over(buffer, elf_image_read_loaded(image, address, buffer, size));
}

/* The header no longer says where the code begins; the runtime's own description does. */
static uint64_t text_of_module_data(const ElfImage *image)
{
	const ElfSection *module = elf_image_section(image, ".go.module");
	uint8_t word[8];

	if (!module)
		return 0;
	Cursor text = read_at(image, module->address + MODULE_DATA_TEXT_OFFSET, word, sizeof word);
	return cursor_u64(&text);
}

/* The first word of a table also has the sizes of instructions and of pointers. */
static bool begins_table(const Arch *arch, uint64_t word)
{
	uint64_t magic = word ^ (uint64_t)arch->go_quantum << 48 ^ (uint64_t)sizeof word << 56;

	return magic == MAGIC_1_18 || magic == MAGIC_1_20;
}

static GoTable *open_at(const Arch *arch, const ElfImage *image, uint64_t address)
{
	uint8_t bytes[HEADER_SIZE];
	Cursor header = read_at(image, address, bytes, sizeof bytes);
	uint64_t magic = cursor_u64(&header);
	GoTable table = { .image = image,
		          .quantum = arch->go_quantum,
		          .has_start_lines = (uint32_t)magic == MAGIC_1_20,
		          .count = cursor_u64(&header) };

	cursor_u64(&header); /* the number of files */
	table.text = cursor_u64(&header) ?: text_of_module_data(image);
	table.names = address + cursor_u64(&header);
	cursor_bytes(&header, 16); /* where units and files are */
	table.depths = address + cursor_u64(&header);
	table.functions = address + cursor_u64(&header);
	if (header.failed || !begins_table(arch, magic) || !table.text || !table.count ||
	    table.count > MAX_FUNCTIONS)
		return NULL;

	size_t size = (table.count + 1) * sizeof(IndexEntry);
	g_autofree IndexEntry *index = g_malloc(size);
	if (elf_image_read_loaded(image, table.functions, index, size) <
	    size - sizeof index->record)
		return NULL;
	table.index = g_steal_pointer(&index);
	return g_memdup2(&table, sizeof table);
}

/* A system linker may have merged the table into this section. */
static GoTable *search(const Arch *arch, const ElfImage *image, const ElfSection *section)
{
	g_autofree uint8_t *buffer = g_malloc(SEARCH_STEP);

	for (uint64_t done = 0; done < MIN(section->size, MAX_SEARCH_SIZE); done += SEARCH_STEP) {
		Cursor words = read_at(image, section->address + done, buffer, SEARCH_STEP);

		while (cursor_remaining(&words)) {
			uint64_t address = section->address + done + words.position,
				 word = cursor_u64(&words);

			if (begins_table(arch, word))
				return open_at(arch, image, address);
		}
	}
	return NULL;
}

GoTable *go_table_new(const ElfImage *image)
{
	const ElfSection *own = elf_image_section(image, ".gopclntab")
	                                ?: elf_image_section(image, ".data.rel.ro.gopclntab");
	const ElfSection *shared = elf_image_section(image, ".data.rel.ro");
	const Arch *arch = arch_by_elf_machine(image->machine);

	if (!arch)
		return NULL;
	if (own)
		return open_at(arch, image, own->address);
	return shared && elf_image_section(image, ".go.buildinfo") ? search(arch, image, shared)
	                                                           : NULL;
}

void go_table_free(GoTable *table)
{
	if (!table)
		return;
	g_free(table->index);
	g_free(table);
}

bool go_table_find(const GoTable *table, uint64_t address, GoFunction *function)
{
	size_t low = 0, high = table->count + 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->text + table->index[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	*function = (GoFunction){
		.start = low ? table->text + table->index[low - 1].start : 0,
		.end = low <= table->count ? table->text + table->index[low].start : UINT64_MAX,
	};
	if (!low || low > table->count)
		return false;

	uint8_t bytes[FUNCTION_SIZE];
	Cursor record = read_at(table->image, table->functions + table->index[low - 1].record,
	                        bytes, sizeof bytes);
	cursor_u32(&record); /* its start again */
	function->name_address = table->names + cursor_u32(&record);
	cursor_bytes(&record, 8); /* about its arguments and deferred calls */
	uint32_t depths = cursor_u32(&record);
	function->depths_address = depths ? table->depths + depths : 0;
	cursor_bytes(&record,
	             table->has_start_lines ? 21 : 17); /* about its source, and its role */
	function->switches_stack = cursor_u8(&record) & FLAG_WRITES_SP;
	/* C code that was linked in has an entry, but nothing in it. */
	return !record.failed && depths;
}

char *go_table_name(const GoTable *table, const GoFunction *function)
{
	char name[MAX_NAME_SIZE];

	return g_strndup(name, elf_image_read_loaded(table->image, function->name_address, name,
	                                             sizeof name));
}

GArray *go_table_depths(const GoTable *table, const GoFunction *function)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(GoDepth));
	uint8_t bytes[MAX_DEPTHS_SIZE];
	Cursor steps = read_at(table->image, function->depths_address, bytes, sizeof bytes);
	GoDepth row = { .end = function->start, .depth = -1 };

	while (row.end < function->end) {
		uint32_t zigzag = cursor_uleb(&steps), length = cursor_uleb(&steps);

		if (steps.failed || !length || (!zigzag && rows->len))
			break;
		row.depth = (int32_t)((uint32_t)row.depth + (zigzag >> 1 ^ -(zigzag & 1)));
		row.end += (uint64_t)length * table->quantum;
		g_array_append_val(rows, row);
	}
	return rows;
}
