#include "agent/runtime/beam/modules.h"

#include "common/base/cursor.h"

enum {
	WORD = sizeof(uint64_t),
	MAX_HEADER_SIZE = 256,
	MAX_EXPORT_WORDS = 16,
	MAX_LINES = 1 << 16, /* in a function. Code past them has none */
	ENTRIES_AT_ONCE = 256,

	MODULE_LINES = 72,
	LINES_BY_FUNCTION = 24,
	LINE_BITS = 24,
};

/* How a module's table of lines begins. An address and a location have the same index. */
typedef struct {
	uint64_t files;
	uint32_t location_size;
	uint64_t locations;
	uint64_t addresses; /* the first function's, and so the first of all */
} LineTable;

static uint64_t read_function(ProcessMemory *memory, uint64_t start)
{
	struct beam_function_head head;

	process_memory_read(memory, start, &head, sizeof head);
	return beam_pack_mfa(&head.mfa);
}

uint16_t beam_module_find_table(ProcessMemory *memory, struct beam_range module)
{
	uint64_t header[MAX_HEADER_SIZE / WORD];

	if (!process_memory_read(memory, module.start, header, sizeof header))
		return 0;
	for (size_t i = MODULE_LINES / WORD + 1; i < G_N_ELEMENTS(header); i++) {
		uint64_t table_end = module.start + (i + header[0] + 1) * WORD;

		if (header[i] >= table_end && header[i] < module.end &&
		    read_function(memory, header[i]) &&
		    process_memory_word(memory, table_end - WORD) - header[i] <=
		            module.end - header[i])
			return i * WORD;
	}
	return 0;
}

uint64_t beam_export_read(ProcessMemory *memory, uint64_t export)
{
	uint64_t words[MAX_EXPORT_WORDS], mfa = 0;

	process_memory_read(memory, export, words, sizeof words);
	for (size_t i = 0; !mfa && i + 2 < G_N_ELEMENTS(words); i++)
		mfa = beam_pack_mfa(&(struct beam_mfa){ words[i], words[i + 1], words[i + 2] });
	return mfa;
}

/* The index of the last of the sorted entries that begins with a word up to `address`. */
static uint64_t search(ProcessMemory *memory, uint64_t entries, uint64_t count, size_t size,
                       uint64_t address)
{
	uint64_t words[ENTRIES_AT_ONCE * sizeof(struct beam_range) / WORD], first = 0;

	for (; count > ENTRIES_AT_ONCE; count -= count / 2)
		if (process_memory_word(memory, entries + (first + count / 2) * size) <= address)
			first += count / 2;
	process_memory_read(memory, entries + first * size, words, count * size);
	while (count > 1 && words[(count - 1) * size / WORD] > address)
		count--;
	return first + count - 1;
}

/* As in bpf/runtime/beam/functions.h. */
bool beam_place_find(BeamPlace *place, ProcessMemory *memory, const struct beam_layout *layout,
                     uint64_t address)
{
	struct beam_range_list lists[BEAM_RANGE_LISTS];

	process_memory_read(memory, layout->range_lists, lists, sizeof lists);
	for (int i = 0; i < BEAM_RANGE_LISTS; i++) {
		size_t size = sizeof(struct beam_range);

		place->module = process_memory_word(
			memory, lists[i].ranges + size * search(memory, lists[i].ranges,
		                                                lists[i].count, size, address));
		uint64_t table = place->module + layout->module_functions;

		place->index = search(memory, table, process_memory_word(memory, place->module),
		                      WORD, address);
		place->entry = table + place->index * WORD;
		process_memory_read(memory, place->entry, &place->code, size);
		if (place->code.start > address || place->code.end <= address)
			continue;
		place->mfa = read_function(memory, place->code.start);
		if (place->mfa)
			return true;
	}
	return false;
}

static void read_lines(BeamSource *source, ProcessMemory *memory, const BeamPlace *place)
{
	uint64_t address = process_memory_word(memory, place->module + MODULE_LINES), file = 0;
	struct beam_range own;
	LineTable table;

	if (!address || !process_memory_read(memory, address, &table, sizeof table) ||
	    !process_memory_read(memory, address + LINES_BY_FUNCTION + place->index * WORD, &own,
	                         sizeof own) ||
	    (table.location_size != sizeof(uint16_t) && table.location_size != sizeof(uint32_t)))
		return;
	size_t count = MIN((own.end - own.start) / WORD, MAX_LINES), size = table.location_size;
	g_autofree void *address_bytes = process_memory_copy(memory, own.start, count * WORD);
	g_autofree void *location_bytes = process_memory_copy(
		memory, table.locations + (own.start - table.addresses) / WORD * size,
		count * size);
	Cursor addresses = cursor_over(address_bytes, count * WORD);
	Cursor locations = cursor_over(location_bytes, count * size);

	while (address_bytes && location_bytes && cursor_remaining(&addresses)) {
		uint64_t from = cursor_u64(&addresses), start = place->code.start;
		uint32_t location = cursor_uint(&locations, size);
		BeamLine line = { MAX(from, start) - start, location % (1 << LINE_BITS) };

		if (!source->first_line) {
			source->first_line = line.line;
			file = location >> LINE_BITS;
		}
		if (location >> LINE_BITS != file)
			line.line = 0;
		g_array_append_val(source->lines, line);
	}
	if (count == MAX_LINES && source->lines->len)
		g_array_index(source->lines, BeamLine, count - 1).line = 0;
	source->file_term = process_memory_word(memory, table.files + file * WORD);
}

bool beam_source_read(BeamSource *source, ProcessMemory *memory, const struct beam_layout *layout,
                      uint64_t start, uint64_t mfa)
{
	BeamPlace place;

	*source = (BeamSource){ .lines = g_array_new(FALSE, FALSE, sizeof(BeamLine)) };
	if (!beam_place_find(&place, memory, layout, start) || place.code.start != start)
		return false;
	source->size = place.code.end - start;
	read_lines(source, memory, &place);
	return read_function(memory, start) == mfa;
}

void beam_source_clear(BeamSource *source)
{
	g_clear_pointer(&source->lines, g_array_unref);
}
