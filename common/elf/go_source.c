/*
 * Each instruction has a file, a line and an entry in its function's tree of inlined calls. The
 * entry names the inlined function, and an instruction whose own three are those of the call. A
 * caller's entry comes before its callee's, so every chain ends.
 */
#include "common/elf/go_source.h"

#include "common/elf/go_module.h"

/* So many trees must make sense before their base is believed, unless the program has fewer. */
enum { TREES_TRIED = 16 };
enum { CALL_SIZE = 16, OLD_CALL_SIZE = 20 };
/* Of one chain, which else counts as damaged. */
enum { MAX_ROWS_READ = 1 << 20, MAX_TEXTS_SIZE = 16 << 10 };

/* Each part of the table has its window, as a chain comes back to the same few places in each. */
typedef struct {
	const GoTable *table;
	uint64_t funcdata;
	GoFunction function;
	size_t rows_read;
	GoWindow values;
	GoWindow tree;
	GoWindow names;
	GoWindow units;
	GoWindow files;
} Reader;

typedef struct {
	char *name;
	uint32_t first_line;
	uint64_t address;
} InlinedCall;

static Reader reader_of(const GoTable *table)
{
	const ElfImage *image = table->image;

	return (Reader){ .table = table,
		         .funcdata = table->funcdata,
		         .values.image = image,
		         .tree.image = image,
		         .names.image = image,
		         .units.image = image,
		         .files.image = image };
}

/* False in the padding after a function's code. An absent list has -1 everywhere. */
static bool value_at(Reader *reader, uint32_t list, uint64_t address, int32_t *value)
{
	GoValues values = go_values_of(reader->table, &reader->values, &reader->function, list);

	while (values.end <= address && reader->rows_read < MAX_ROWS_READ &&
	       go_values_next(&values))
		reader->rows_read++;
	*value = values.value;
	return !list || values.end > address;
}

static bool read_call(Reader *reader, int32_t entry, InlinedCall *call)
{
	const GoFunction *function = &reader->function;
	bool is_old = !reader->table->has_start_lines;
	size_t size = is_old ? OLD_CALL_SIZE : CALL_SIZE;
	Cursor row =
		go_window_at(&reader->tree, reader->funcdata + function->tree + entry * size, size);

	cursor_bytes(&row, is_old ? 12 : 4); /* its role, and what the caller's address tells too */
	uint32_t name = cursor_u32(&row);

	call->address = function->start + cursor_u32(&row);
	call->first_line = is_old ? 0 : cursor_u32(&row);
	if (row.failed || function->tree == UINT32_MAX || call->address >= function->end)
		return false;
	call->name = go_table_name(reader->table, &reader->names, name);
	return call->name;
}

/* The first entry is a call by the function itself. Zeros would pass for one, but for its name. */
static bool has_sound_tree(Reader *reader)
{
	g_autofree char *first_name = go_table_name(reader->table, &reader->names, 0);
	InlinedCall call = { 0 };
	int32_t caller;
	bool is_sound = read_call(reader, 0, &call) && g_strcmp0(call.name, first_name) != 0 &&
	                value_at(reader, reader->function.inlined_calls, call.address, &caller) &&
	                caller == -1;

	g_free(call.name);
	return is_sound;
}

static bool is_base_of_trees(const GoTable *table, uint64_t base)
{
	Reader reader = reader_of(table);
	GoWindow records = { .image = table->image };
	int sound = 0, unsound = 0;

	reader.funcdata = base;
	for (size_t i = 0; i < table->count && sound < TREES_TRIED; i++) {
		if (!go_table_function(table, &records, i, &reader.function) ||
		    !reader.function.inlined_calls)
			continue;
		if (has_sound_tree(&reader))
			sound++;
		else if (++unsound > sound + 1)
			return false;
	}
	return sound >= unsound;
}

bool go_source_is_readable(GoTable *table)
{
	GoModule module;

	if (table->has_sought_funcdata)
		return table->funcdata;
	table->has_sought_funcdata = true;
	if (!go_module_find(table->image, table->header, table->names, &module))
		return false;
	for (size_t i = GO_MODULE_FIRST_FUNCDATA; !table->funcdata && i < GO_MODULE_WORDS; i++)
		if (is_base_of_trees(table, module.words[i]))
			table->funcdata = module.words[i];
	return table->funcdata;
}

static char *file_at(Reader *reader, uint64_t address)
{
	const GoTable *table = reader->table;
	int32_t number;

	if (!value_at(reader, reader->function.files, address, &number) || number < 0)
		return NULL;
	uint64_t entry =
		table->units + ((uint64_t)reader->function.unit + number) * sizeof(uint32_t);
	uint64_t text = table->files + go_window_u32(&reader->units, entry);

	return entry < table->files && text < table->values ? go_window_text(&reader->files, text)
	                                                    : NULL;
}

static const char *keep(GPtrArray *texts, char *text)
{
	g_ptr_array_add(texts, text);
	return text;
}

/* Gives how many there are, the innermost first; or 0. */
static size_t read_places(Reader *reader, uint64_t address, GPtrArray *texts, SourcePlace *places)
{
	const GoFunction *function = &reader->function;
	int32_t entry = INT32_MAX, line;

	for (SourcePlace *place = places; place < places + MAX_SOURCE_PLACES; place++) {
		int32_t callee = entry;
		InlinedCall call;

		place->file = place->function_file = keep(texts, file_at(reader, address));
		if (!place->file || !value_at(reader, function->lines, address, &line) ||
		    line < 0 || !value_at(reader, function->inlined_calls, address, &entry) ||
		    entry >= callee)
			return 0;
		place->line = line;
		if (entry < 0) {
			place->function = keep(texts, go_table_name(reader->table, &reader->names,
			                                            function->name));
			place->first_line = function->first_line;
			/* With //line directives, a function's lines can be in several files. */
			if (value_at(reader, function->inlined_calls, function->start, &entry) &&
			    entry < 0)
				place->function_file =
					keep(texts, file_at(reader, function->start));
			return place->function && place->function_file ? place + 1 - places : 0;
		}
		if (!read_call(reader, entry, &call))
			return 0;
		place->function = keep(texts, call.name);
		place->first_line = call.first_line;
		address = call.address;
	}
	return 0;
}

static const char *copy_text(char **next, const char *text)
{
	const char *copy = *next;

	*next = g_stpcpy(*next, text) + 1;
	return copy;
}

static SourceChain *chain_of(const SourcePlace *innermost_first, size_t count)
{
	size_t size = 0;

	for (const SourcePlace *place = innermost_first; place < innermost_first + count; place++)
		size += strlen(place->function) + strlen(place->function_file) +
		        strlen(place->file) + 3;
	if (size > MAX_TEXTS_SIZE)
		return NULL;
	SourceChain *chain = g_malloc(sizeof *chain + count * sizeof(SourcePlace) + size);
	char *next = (char *)&chain->places[count];

	chain->count = count;
	for (size_t i = 0; i < count; i++) {
		SourcePlace place = innermost_first[count - 1 - i];

		place.function = copy_text(&next, place.function);
		place.function_file = copy_text(&next, place.function_file);
		place.file = copy_text(&next, place.file);
		chain->places[i] = place;
	}
	return chain;
}

SourceChain *go_source_find(GoTable *table, uint64_t address)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	SourcePlace places[MAX_SOURCE_PLACES];

	if (!go_source_is_readable(table))
		return NULL;
	Reader reader = reader_of(table);
	size_t count = go_table_find(table, address, &reader.function)
	                       ? read_places(&reader, address, texts, places)
	                       : 0;

	return count ? chain_of(places, count) : NULL;
}
