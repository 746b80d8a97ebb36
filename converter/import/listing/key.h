/*
 * The key of an entry in bpftrace's maps or DTrace's aggregations: fields, of which some are
 * stacks. It is kept as text until the listing ends, since only all keys show which stack is the
 * kernel's.
 */
#pragma once

#include "converter/import/listing/stacks.h"

enum { MAX_KEY_FIELDS = 64, MAX_KEY_SIZE = MAX_LINE_SIZE };

/* These build a key. A stack is an empty field and then its frames. False past the limit. */
bool key_add_field(GString *key, Text field);
bool key_add_frame(GString *key, Text frame);

bool key_has_stack(const char *key);

/* Which fields are the kernel's stacks: a bit for each, in keys with that many fields. */
typedef struct {
	uint64_t by_field_count[MAX_KEY_FIELDS + 1];
} KernelFields;

/* Adds what this key shows. */
void key_find_kernel_fields(const char *key, KernelFields *kernel);

/* Its other fields name the sample's process, and are the labels key1, key2 and so on. */
Sample key_to_sample(const char *key, const KernelFields *kernel, ListedStack *stack,
                     Profile *profile);
