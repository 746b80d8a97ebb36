/*
 * An nmethod has a sorted table of places: its calls and safepoints. Each leads to a chain of
 * scopes, from the innermost inlined method outwards, which name their Methods by an index.
 *
 * The invariant: a Method lives as long as an nmethod that names it. So whatever is read through an
 * nmethod counts only if that is afterwards still in use, with the same Method and compile ID.
 */
#include "agent/runtime/jvm/compiled.h"

#include "agent/runtime/jvm/methods.h"

enum {
	MAX_TABLE_SIZE = 4 << 20,
	MAX_SCOPES = 64,
	MAX_METHOD_INDEX = 4096,
	MAX_SCOPE_HEAD_SIZE = 15,
	/* A chain is mostly written in one go, from the outside in, so one read has most of it. */
	SCOPE_WINDOW_SIZE = 512,
	PLACES_AT_ONCE = 128,
};

typedef struct {
	uint64_t blob;
	uint32_t id;
	uint32_t code; /* from the blob */
	uint64_t method_address;
	uint64_t places;
	uint64_t scopes;
	uint64_t metadata;
	uint32_t place_count;
	uint32_t scopes_size;
	const JavaMethod *method;
} Nmethod;

typedef struct {
	uint8_t bytes[SCOPE_WINDOW_SIZE];
	uint32_t start;
	uint32_t end;
} ScopeWindow;

static uint64_t word_field(Cursor *header, size_t offset)
{
	return jvm_field(header, offset, sizeof(uint64_t));
}

static uint64_t int_field(Cursor *header, size_t offset)
{
	return jvm_field(header, offset, sizeof(uint32_t));
}

static uint64_t find_part(Cursor *header, JvmPart part, uint64_t base)
{
	return part.is_address ? word_field(header, part.field)
	                       : base + int_field(header, part.field);
}

static uint64_t find_metadata(const JvmLayout *layout, Cursor *header, uint64_t blob)
{
	switch (layout->metadata_place) {
	case METADATA_IN_BLOB:
		return blob + int_field(header, layout->metadata);
	case METADATA_IN_BLOB_DATA:
		return blob + int_field(header, layout->metadata_base) +
		       jvm_field(header, layout->metadata, sizeof(uint16_t));
	default:
		return word_field(header, layout->metadata_base) +
		       int_field(header, layout->metadata);
	}
}

/* False unless the nmethod with that ID is there, and in use. */
static bool read_header(JvmReader *reader, uint64_t blob, uint32_t id, Nmethod *nmethod)
{
	const JvmLayout *layout = reader->layout;
	size_t before = layout->kernel.sizeof_heap_block, size = layout->kernel.sizeof_nmethod;
	uint8_t bytes[UINT8_MAX + JVM_MAX_BLOB_HEADER];
	Cursor block = cursor_over(bytes, before), header = cursor_over(bytes + before, size);

	if (!process_memory_read(&reader->memory, blob - before, bytes, before + size))
		return false;
	uint64_t base = layout->immutable_data ? word_field(&header, layout->immutable_data) : blob;
	uint64_t places_size =
		int_field(&header, layout->places_end) - int_field(&header, layout->places);

	*nmethod = (Nmethod){ .blob = blob,
		              .id = id,
		              .code = find_part(&header, layout->code, blob) - blob,
		              .method_address = word_field(&header, layout->nmethod_method),
		              .places = base + int_field(&header, layout->places),
		              .scopes = find_part(&header, layout->scopes, base),
		              .metadata = find_metadata(layout, &header, blob),
		              .place_count = places_size / layout->sizeof_place };
	uint64_t scopes_end = layout->immutable_data
	                              ? base + int_field(&header, layout->immutable_data_size)
	                              : nmethod->places;

	nmethod->scopes_size = scopes_end - nmethod->scopes;
	return jvm_field(&block, layout->block_is_used, 1) == 1 && nmethod->method_address &&
	       int_field(&header, layout->kernel.nmethod_compile_id) == id &&
	       (uint16_t)int_field(&header, layout->kernel.blob_header_size) == size &&
	       places_size <= MAX_TABLE_SIZE && !header.failed;
}

static bool is_still_there(JvmReader *reader, const Nmethod *nmethod)
{
	Nmethod now;

	return read_header(reader, nmethod->blob, nmethod->id, &now) &&
	       now.method_address == nmethod->method_address;
}

static const Nmethod *find_nmethod(JvmReader *reader, uint64_t blob, uint32_t id)
{
	CodeKey key = jvm_reader_key(reader, KEPT_NMETHOD, blob, id);
	Nmethod *kept = runtime_functions_find_code(reader->functions, &key), nmethod;

	if (kept || !read_header(reader, blob, id, &nmethod))
		return kept;
	nmethod.method = java_method_at(reader, nmethod.method_address);
	if (!nmethod.method || !is_still_there(reader, &nmethod))
		return NULL;
	kept = g_memdup2(&nmethod, sizeof nmethod);
	runtime_functions_keep_code(reader->functions, &key, kept, sizeof *kept, g_free);
	return kept;
}

/* The first place at or after that offset in the code. Its scope is 0 if it has none. */
static bool find_place(JvmReader *reader, const Nmethod *nmethod, int64_t offset, int64_t *found,
                       uint32_t *scope)
{
	const JvmLayout *layout = reader->layout;
	size_t first = 0, end = nmethod->place_count, size = layout->sizeof_place;

	while (end - first > PLACES_AT_ONCE) {
		size_t middle = (first + end) / 2;
		uint64_t field = nmethod->places + middle * size + layout->place_offset;

		if ((int32_t)process_memory_number(&reader->memory, field, sizeof(int32_t)) <
		    offset)
			first = middle + 1;
		else
			end = middle + 1;
	}
	g_autofree void *bytes = process_memory_copy(
		&reader->memory, nmethod->places + first * size, (end - first) * size);
	Cursor table = cursor_over(bytes, bytes ? (end - first) * size : 0);

	*found = -1;
	*scope = 0;
	for (size_t i = 0; i < end - first && *found < offset; i++) {
		*found = (int32_t)int_field(&table, i * size + layout->place_offset);
		*scope = *found < offset ? 0 : int_field(&table, i * size + layout->place_scope);
	}
	return !table.failed && !reader->memory.failed;
}

static Cursor scope_at(JvmReader *reader, const Nmethod *nmethod, ScopeWindow *window,
                       uint32_t scope)
{
	if (scope >= nmethod->scopes_size)
		return cursor_over(NULL, 0);
	uint32_t end = MIN((uint64_t)scope + MAX_SCOPE_HEAD_SIZE, nmethod->scopes_size);

	if (scope < window->start || end > window->end) {
		window->end = end;
		window->start = end - MIN(end, SCOPE_WINDOW_SIZE);
		if (!process_memory_read(&reader->memory, nmethod->scopes + window->start,
		                         window->bytes, end - window->start))
			return cursor_over(NULL, 0);
	}
	return cursor_over(window->bytes + (scope - window->start), end - scope);
}

/* Gives how many, or 0 if the chain does not check out. */
static size_t read_scopes(JvmReader *reader, const Nmethod *nmethod, uint32_t scope,
                          JavaScope *scopes)
{
	const JvmLayout *layout = reader->layout;
	ScopeWindow window = { .end = 0 };

	for (size_t count = 0; count < MAX_SCOPES;) {
		Cursor stream = scope_at(reader, nmethod, &window, scope);
		uint32_t outer = jvm_compressed_number(layout, &stream);
		uint32_t index = jvm_compressed_number(layout, &stream) - 1;
		uint32_t bytecode = jvm_compressed_number(layout, &stream);

		/* It counts from -1, which is the method's entry. */
		bytecode -= bytecode > 0;
		if (stream.failed || index >= MAX_METHOD_INDEX || outer >= scope)
			return 0;
		uint64_t address = process_memory_word(&reader->memory,
		                                       nmethod->metadata + index * sizeof address);
		const JavaMethod *method = address == nmethod->method_address
		                                   ? nmethod->method
		                                   : java_method_at(reader, address);

		if (!method)
			return 0;
		scopes[count++] =
			(JavaScope){ method->function, java_method_line(layout, method, bytecode) };
		if (!outer)
			return method == nmethod->method ? count : 0;
		scope = outer;
	}
	return 0;
}

/* `place` has room for MAX_SCOPES. */
static void read_place(JvmReader *reader, const Nmethod *nmethod, uint32_t position, bool is_call,
                       JavaPlace *place)
{
	int64_t offset = (int64_t)position - nmethod->code, found = 0;
	uint32_t scope = 0;

	reader->memory.failed = false;
	/* The wrapper of a native method has no places. */
	if (offset >= 0 && nmethod->place_count) {
		bool has_table = find_place(reader, nmethod, offset, &found, &scope);

		place->count =
			has_table && scope ? read_scopes(reader, nmethod, scope, place->scopes) : 0;
		if (!is_still_there(reader, nmethod))
			place->count = 0;
		else
			place->is_impossible = has_table && is_call && found != offset;
		/* Without what is inlined there, it would seem to call what it does not. */
		if (place->count || is_call)
			return;
	}
	place->count = 1;
	place->scopes[0] = (JavaScope){ nmethod->method->function,
		                        position ? 0 : nmethod->method->function->first_line };
}

const JavaPlace *java_place_find(JvmReader *reader, const struct runtime_frame *frame)
{
	bool is_call = (frame->address & JVM_KIND_MASK) == JVM_COMPILED_CALL;
	uint64_t blob = frame->address & ~(uint64_t)JVM_KIND_MASK;
	CodeKey key = jvm_reader_key(reader, is_call ? KEPT_CALL : KEPT_PLACE,
	                             blob + (uint32_t)frame->position, frame->tag);
	JavaPlace *place = runtime_functions_find_code(reader->functions, &key);

	if (place)
		return place;
	const Nmethod *nmethod = find_nmethod(reader, blob, frame->tag);

	place = g_malloc0(sizeof *place + MAX_SCOPES * sizeof *place->scopes);
	if (nmethod)
		read_place(reader, nmethod, frame->position, is_call, place);
	size_t size = sizeof *place + place->count * sizeof *place->scopes;

	place = g_realloc(place, size);
	runtime_functions_keep_code(reader->functions, &key, place, size, g_free);
	return place;
}
