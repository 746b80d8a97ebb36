/* Gives the content of a gzip or zstd stream, which may consist of several members or frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/byte_source.h"

typedef struct Decompressor Decompressor;

/*
 * NULL unless `start`, the bytes already taken from `rest`, begins a compressed stream.
 * `start` is copied, and may have at most 64 KiB.
 */
Decompressor *decompressor_new(const uint8_t *start, size_t size, ByteSource rest);
void decompressor_free(Decompressor *decompressor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decompressor, decompressor_free)

/* As in ByteSource. Damage ends the content; only a failed read or a bomb is an error. */
ssize_t decompressor_read(Decompressor *decompressor, void *buffer, size_t size, GError **error);

/* Where and why the content ended early, or NULL. */
const char *decompressor_damage(const Decompressor *decompressor);
