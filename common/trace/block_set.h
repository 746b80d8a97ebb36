/* Remembers blocks by run and sequence number, in about half a byte each. */
#pragma once

#include "common/base/interner.h"

typedef struct {
	Interner groups; /* of 64 blocks */
	GArray *masks;   /* of uint64_t, by group */
} BlockSet;

void block_set_init(BlockSet *set);
void block_set_clear(BlockSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockSet, block_set_clear)

void block_set_add(BlockSet *set, uint64_t run_id, uint64_t sequence);
bool block_set_has(const BlockSet *set, uint64_t run_id, uint64_t sequence);

/* The same for all, and for any, from `first` to `last`. */
void block_set_add_all(BlockSet *set, uint64_t run_id, uint64_t first, uint64_t last);
bool block_set_has_any(const BlockSet *set, uint64_t run_id, uint64_t first, uint64_t last);

/* A stand-in must not hide the block whose number it bears, which another input may have. */
static inline uint64_t block_set_number(uint64_t sequence, bool is_stand_in)
{
	return is_stand_in ? sequence | UINT64_C(1) << 63 : sequence;
}
