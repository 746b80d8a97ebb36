/*
 * Gives each distinct fixed-size key a dense id, counting from 1; id 0 is a key of zero bytes that
 * stands for "none". Keys are compared whole, never by hash alone, so they must have no padding.
 * It takes 4 to 12 bytes a key beyond the key itself, which matters for millions of stack nodes.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	uint8_t *keys;
	uint32_t *slots;
	size_t key_size; /* a multiple of 4 */
	size_t slot_count;
	uint32_t count; /* the highest id */
} Interner;

void interner_init(Interner *interner, size_t key_size);
void interner_clear(Interner *interner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Interner, interner_clear)

/* `added`, which may be NULL, tells whether the key is new. */
uint32_t interner_add(Interner *interner, const void *key, bool *added);

/* The key's id, or 0. */
uint32_t interner_find(const Interner *interner, const void *key);

/* Valid until the next interner_add(). */
static inline const void *interner_key(const Interner *interner, uint32_t id)
{
	return interner->keys + id * interner->key_size;
}
