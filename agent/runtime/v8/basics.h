/* What the readers of V8's heap take for granted. A build is read only if it exports the same. */
#pragma once

enum {
	V8_ARRAY_LENGTH = 8,
	V8_ARRAY_ITEMS = 16,

	V8_FIRST_NON_STRING_TYPE = 0x80,

	/* In a string's type. */
	V8_STRING_FORM_MASK = 7,
	V8_STRING_FLAT = 0,
	V8_STRING_JOINED = 1,
	V8_STRING_EXTERNAL = 2,
	V8_STRING_SLICED = 3,
	V8_STRING_THIN = 5,
	V8_STRING_IS_NARROW = 8,
	V8_STRING_IS_UNCACHED = 16,

	V8_STRING_LENGTH = 12,
	V8_STRING_FIRST = 16,
	V8_STRING_SECOND = 24,
};
