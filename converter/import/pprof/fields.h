/* Protobuf fields, read in place: unpacking a whole profile would take many times its size. */
#pragma once

#include "common/base/cursor.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5, MAX_SCALARS = 16 };

typedef struct {
	uint64_t number;
	bool has_bytes;
	uint64_t value;
	Cursor bytes; /* of a varint, its own: so it reads like a packed list of one */
} ProtoField;

/* False at the end, or with the cursor failed. */
static inline bool proto_next(Cursor *message, ProtoField *field)
{
	if (!cursor_remaining(message))
		return false;
	uint64_t key = cursor_uleb(message);
	size_t start = message->position;

	*field = (ProtoField){ key >> 3, .has_bytes = (key & 7) == WIRE_BYTES };
	if ((key & 7) == WIRE_VARINT) {
		field->value = cursor_uleb(message);
		field->bytes = cursor_over(message->data + start, message->position - start);
	} else if (field->has_bytes) {
		field->bytes = cursor_slice(message, cursor_uleb(message));
	} else if ((key & 7) == WIRE_FIXED64 || (key & 7) == WIRE_FIXED32) {
		cursor_bytes(message, (key & 7) == WIRE_FIXED64 ? 8 : 4);
	} else {
		message->failed = true;
	}
	message->failed |= !field->number;
	return !message->failed;
}

/* A message's varints by field number. */
typedef struct {
	uint64_t at[MAX_SCALARS];
} ProtoScalars;

static inline ProtoScalars proto_scalars(Cursor message)
{
	ProtoScalars scalars = { 0 };

	for (ProtoField field; proto_next(&message, &field);)
		if (field.number < MAX_SCALARS && !field.has_bytes)
			scalars.at[field.number] = field.value;
	return scalars;
}
