/* Where one JVM has what we read: the offsets that it states itself, and the places of its code. */
#pragma once

#include <glib.h>

#include "agent/process/memory.h"
#include "bpf/runtime/jvm/shared.h"

/* A field of an nmethod that tells where one of its parts is. */
typedef struct {
	uint16_t field;
	bool is_address; /* else an offset */
} JvmPart;

typedef enum {
	METADATA_IN_BLOB,
	METADATA_IN_BLOB_DATA,    /* 23 and 24 */
	METADATA_AFTER_RELOCATION /* outside the code cache, from 25 */
} JvmMetadataPlace;

/* As in the kernel's part, a name such as `nmethod_method` is that field's offset. */
typedef struct {
	struct jvm_layout kernel;

	uint64_t heaps; /* these are the addresses of static variables */
	uint64_t interpreter;
	uint64_t call_stub_return;
	uint64_t thread_count;
	uint64_t collected_heap;

	uint16_t array_data;
	uint16_t heap_memory;
	uint16_t heap_segment_map;
	uint16_t heap_segment_shift;
	uint16_t space_start;
	uint16_t space_end;
	uint16_t queue_buffer;
	uint16_t queue_end;
	uint16_t collected_heap_is_active;

	uint16_t block_is_used;
	uint16_t nmethod_method;
	JvmPart code;
	JvmPart scopes;
	uint16_t immutable_data; /* if not 0, the offsets of scopes and places count from there */
	uint16_t immutable_data_size;
	uint16_t places;
	uint16_t places_end;
	JvmMetadataPlace metadata_place;
	uint16_t metadata;
	uint16_t metadata_base;
	uint16_t sizeof_place;
	uint16_t place_offset;
	uint16_t place_scope;

	uint16_t const_size;
	uint16_t const_flags;
	uint16_t pool_length;
	uint16_t source_file_index;
	bool is_source_in_pool; /* else in the class */
	uint16_t symbol_length;
	uint16_t symbol_text;
	bool numbers_avoid_zero; /* in compressed streams, from 20 */
} JvmLayout;

/*
 * From a table of vm_structs.h. Gives NULL, or else the name of what is missing or out of bounds.
 */
const char *jvm_layout_init(JvmLayout *layout, GHashTable *structs, ProcessMemory *memory);
