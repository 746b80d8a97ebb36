/* Remembers what a piece of text was parsed into, since text formats repeat themselves. */
#pragma once

#include "converter/import/shared/lines.h"

typedef struct TextCache TextCache;

/* It starts afresh whenever it has grown to 32 MiB. */
TextCache *text_cache_new(size_t value_size);
void text_cache_free(TextCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextCache, text_cache_free)

/* The text's value, which is zeros at first. Valid until the next call. */
void *text_cache_value(TextCache *cache, Text text);
