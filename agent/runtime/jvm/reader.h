/* What it takes to read the code of one JVM, during one sample. */
#pragma once

#include "agent/runtime/jvm/layout.h"
#include "agent/runtime/runtime.h"
#include "common/base/cursor.h"

typedef struct {
	const JvmLayout *layout;
	const HostModule *library;
	RuntimeFunctions *functions;
	const MixedStack *stack;
	ProcessMemory memory;
} JvmReader;

/* What is read about a frame is kept under its jvm_frame_kind, and the rest under these. */
enum { JVM_KEPT_NMETHOD = JVM_KIND_MASK + 1, JVM_KEPT_SIGHTING };

static inline CodeKey jvm_reader_key(const JvmReader *reader, unsigned kind, uint64_t address,
                                     uint32_t tag)
{
	return mixed_stack_code_key(reader->stack, address, (uint64_t)kind << 32 | tag);
}

/* A number of `size` bytes in a copy of an object. One that is out of bounds fails the cursor. */
static inline uint64_t jvm_field(Cursor *object, size_t offset, size_t size)
{
	cursor_seek(object, offset);
	return cursor_uint(object, size);
}

/* HotSpot's UNSIGNED5: up to five bytes, of which all but the last are 192 or more. */
static inline uint32_t jvm_compressed_number(const JvmLayout *layout, Cursor *stream)
{
	enum { MAX_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS_A_BYTE = 6 };
	uint32_t number = 0;

	for (unsigned i = 0; i < MAX_BYTES; i++) {
		uint32_t byte = cursor_u8(stream);

		stream->failed |= byte < layout->numbers_avoid_zero;
		number += (byte - layout->numbers_avoid_zero) << i * BITS_A_BYTE;
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return number;
}
