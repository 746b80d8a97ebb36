#include "agent/runtime/jvm/nmethod.h"

#include "common/base/clock.h"

enum { MAX_TABLE_SIZE = 4 << 20, PLACES_AT_ONCE = 256 };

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

bool nmethod_is_still_there(JvmReader *reader, const Nmethod *nmethod)
{
	Nmethod now;

	return read_header(reader, nmethod->blob, nmethod->id, &now) &&
	       now.method_address == nmethod->method_address;
}

const Nmethod *nmethod_find(JvmReader *reader, uint64_t blob, uint32_t id)
{
	CodeKey key = jvm_reader_key(reader, JVM_KEPT_NMETHOD, blob, id);
	Nmethod *kept = runtime_functions_find_code(reader->functions, &key), nmethod;

	if (kept || !read_header(reader, blob, id, &nmethod))
		return kept;
	nmethod.found_ns = monotonic_ns();
	nmethod.method = java_method_at(reader, nmethod.method_address, nmethod.found_ns);
	if (!nmethod.method || !nmethod_is_still_there(reader, &nmethod))
		return NULL;
	kept = g_memdup2(&nmethod, sizeof nmethod);
	runtime_functions_keep_code(reader->functions, &key, kept, sizeof *kept, g_free);
	return kept;
}

bool nmethod_find_places(JvmReader *reader, const Nmethod *nmethod, int64_t offset,
                         NearPlaces *near)
{
	const JvmLayout *layout = reader->layout;
	size_t first = 0, end = nmethod->place_count, size = layout->sizeof_place;

	reader->memory.failed = false;
	while (end - first > PLACES_AT_ONCE) {
		size_t middle = (first + end) / 2;
		uint64_t field = nmethod->places + middle * size + layout->place_offset;

		if ((int32_t)process_memory_number(&reader->memory, field, sizeof(int32_t)) <
		    offset)
			first = middle;
		else
			end = middle + 1;
	}
	g_autofree void *bytes = process_memory_copy(
		&reader->memory, nmethod->places + first * size, (end - first) * size);
	Cursor table = cursor_over(bytes, bytes ? (end - first) * size : 0);

	*near = (NearPlaces){ 0 };
	for (size_t i = 0; i < end - first; i++) {
		int32_t at = (int32_t)int_field(&table, i * size + layout->place_offset);
		uint32_t scope = int_field(&table, i * size + layout->place_scope);

		if (at >= offset) {
			near->scope = scope;
			near->offset = at;
			near->is_exact = at == offset;
			break;
		}
		near->scope_before = scope;
		near->offset_before = at;
	}
	return !table.failed && !reader->memory.failed;
}
