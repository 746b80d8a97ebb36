/* bpftrace's maps, or DTrace's aggregations. Each that has stacks in its keys becomes a metric. */
#pragma once

#include "converter/import/listing/key.h"
#include "converter/import/listing/printings.h"

enum { MAX_MAPS = 256 };
#define TOO_MANY_MAPS "has a map past the limit of 256"
#define PLAIN_MAP_NAME "@" /* its metric is `samples` */

#define AVERAGE_SUFFIX ".avg" /* of a map that is known to hold averages */

typedef struct Maps Maps;

/* `input` is for notes. With `is_positional`, a field means the same in all keys of a map. */
Maps *maps_new(Profile *profile, const char *input, bool is_positional);
void maps_free(Maps *maps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Maps, maps_free)

/* False past the limit. */
bool maps_add(Maps *maps, const char *name, const PrintedEntry *entry);

/* Adds the maps to the profile and forgets them, as a run ends. Gives the stacks of all runs. */
uint64_t maps_finish(Maps *maps);

/* Fails if a map was left out, since its values make no sum. */
bool maps_check_none_left_out(const Maps *maps, GError **error);
