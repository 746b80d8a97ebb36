/* Pieces of a dying process's memory that the kernel has copied, so that its code can be named. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Remains Remains;

/* `*remains` may be NULL. It keeps the pieces of one moment, and a later one's replace them. */
void remains_add(Remains **remains, int64_t time_ns, uint64_t address, const void *bytes,
                 size_t size);
void remains_free(Remains *remains);

/* False unless one piece has all of it. Takes NULL. */
bool remains_read(const Remains *remains, uint64_t address, void *to, size_t size);
