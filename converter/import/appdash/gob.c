#include "converter/import/appdash/gob.h"

enum { TYPE_BOOL = 1, TYPE_FLOAT = 4, TYPE_BYTES = 5, TYPE_STRING = 6 };
enum { MAX_TYPES = 1000, MAX_FIELDS = 100, MAX_NAME = 32, MAX_SKIPPED_DEPTH = 100 };

/* The fields of a definition, from 1. */
typedef enum { KIND_ARRAY = 1, KIND_SLICE, KIND_STRUCT, KIND_MAP } Kind;

typedef struct {
	GobType id;
	uint64_t kind;
	GobType key;
	GobType element;
	size_t field_count;
	struct {
		char name[MAX_NAME];
		GobType type;
	} fields[MAX_FIELDS];
} Definition;

static bool reject(Gob *gob)
{
	gob->cursor.failed = true;
	return false;
}

uint64_t gob_uint(Gob *gob)
{
	uint8_t first = cursor_u8(&gob->cursor);

	if (first < 0x80)
		return first;
	if (first < 0x100 - sizeof(uint64_t))
		return reject(gob);
	return cursor_big_endian(&gob->cursor, 0x100 - first);
}

static int64_t gob_int(Gob *gob)
{
	uint64_t value = gob_uint(gob);

	return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}

Cursor gob_bytes(Gob *gob)
{
	return cursor_slice(&gob->cursor, gob_uint(gob));
}

static bool next_number(Gob *gob, uint64_t *number)
{
	uint64_t step = gob_uint(gob);

	*number += step;
	return step > MAX_FIELDS ? reject(gob) : step > 0;
}

/* The struct { Name, Id }. */
static GobType read_named(Gob *gob, char name[MAX_NAME])
{
	GobType id = 0;

	for (uint64_t number = 0; next_number(gob, &number);) {
		if (number > 1) {
			id = gob_int(gob);
			continue;
		}
		Cursor text = gob_bytes(gob);
		if (text.size && text.size < MAX_NAME)
			memcpy(name, text.data, text.size);
	}
	return id;
}

static void read_fields(Gob *gob, Definition *definition)
{
	uint64_t count = gob_uint(gob);

	definition->field_count = count > MAX_FIELDS ? reject(gob) : count;
	for (size_t i = 0; i < definition->field_count; i++)
		definition->fields[i].type = read_named(gob, definition->fields[i].name);
}

static void read_definition(Gob *gob, GobType id)
{
	Definition *definition = g_new0(Definition, 1);
	char name[MAX_NAME];

	definition->id = id;
	definition->kind = gob_uint(gob);
	g_hash_table_add(gob->types, definition);
	for (uint64_t number = 0; next_number(gob, &number);) {
		if (number == 1)
			read_named(gob, name);
		else if (definition->kind == KIND_STRUCT)
			read_fields(gob, definition);
		else if (definition->kind == KIND_MAP && number == 2)
			definition->key = gob_int(gob);
		else if (definition->kind == KIND_ARRAY && number == 3)
			gob_int(gob);
		else
			definition->element = gob_int(gob);
	}
	if (gob_uint(gob) || g_hash_table_size(gob->types) > MAX_TYPES)
		reject(gob);
}

GobType gob_init(Gob *gob, Cursor stream)
{
	*gob = (Gob){ stream, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL) };
	for (;;) {
		/*
		 * The length is passed over, so that a message that is cut short is read in part.
		 */
		gob_uint(gob);
		GobType id = gob_int(gob);

		if (id >= 0 || id == INT64_MIN)
			return id;
		read_definition(gob, -id);
	}
}

void gob_clear(Gob *gob)
{
	g_hash_table_unref(gob->types);
}

bool gob_next_field(Gob *gob, GobField *field)
{
	const Definition *definition = g_hash_table_lookup(gob->types, &field->type);

	if (!next_number(gob, &field->number))
		return false;
	if (!definition || field->number > definition->field_count)
		return reject(gob);
	field->name = definition->fields[field->number - 1].name;
	field->field_type = definition->fields[field->number - 1].type;
	return true;
}

static bool skip_basic(Gob *gob, GobType type)
{
	if (type >= TYPE_BOOL && type <= TYPE_FLOAT)
		gob_uint(gob);
	else if (type == TYPE_BYTES || type == TYPE_STRING)
		gob_bytes(gob);
	else
		return false;
	return true;
}

bool gob_next_element(Gob *gob, GobType type, uint64_t *left, GobType *element)
{
	const Definition *definition = g_hash_table_lookup(gob->types, &type);

	if (!*left || gob->cursor.failed)
		return false;
	if (!definition || (definition->kind == KIND_MAP && !skip_basic(gob, definition->key)))
		return reject(gob);
	--*left;
	*element = definition->element;
	return true;
}

static void skip(Gob *gob, GobType type, unsigned depth)
{
	const Definition *definition = g_hash_table_lookup(gob->types, &type);
	GobType element;

	if (skip_basic(gob, type))
		return;
	if (!definition || depth > MAX_SKIPPED_DEPTH)
		reject(gob);
	else if (definition->kind == KIND_STRUCT)
		for (GobField field = { .type = type }; gob_next_field(gob, &field);)
			skip(gob, field.field_type, depth + 1);
	else
		for (uint64_t left = gob_uint(gob); gob_next_element(gob, type, &left, &element);)
			skip(gob, element, depth + 1);
}

void gob_skip(Gob *gob, GobType type)
{
	skip(gob, type, 0);
}
