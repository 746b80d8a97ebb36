/* What an input format provides. A new one is a file here and a row in formats.c. */
#pragma once

#include "common/base/byte_source.h"
#include "converter/profile/profile.h"

enum { SNIFF_SIZE = 4096 };

struct Input;

typedef struct {
	const char *name; /* for messages, such as "stacktap trace" */

	/* `start` is the input's first SNIFF_SIZE bytes, or all of a shorter one. */
	bool (*recognizes)(const uint8_t *start, size_t size);

	/*
	 * Adds the input, from its first byte, to a profile that may hold others already. Damage
	 * that leaves something readable is a gap in profile->quality, not an error.
	 */
	bool (*read)(const ByteSource *source, Profile *profile, GError **error);

	/* For a format that has to seek; its `read` is NULL. */
	bool (*recognizes_file)(int fd);
	bool (*read_file)(struct Input *input, Profile *profile, GError **error);
} Importer;

extern const Importer ring_importer, stk_importer;
