/* Stacks as a prefix tree of functions' names, so that equal code is one place in any process. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/stalls/purpose.h"

typedef uint32_t PlaceId; /* 0 is the empty stack. A parent's is lower than its child's */

typedef struct {
	PlaceId parent;
	PlaceId user_part; /* itself, less the kernel's frames */
	uint16_t depth;
	bool polls; /* it is inside a call such as epoll_wait */
	bool is_background;
} Place;

typedef struct StallPlaces StallPlaces;

StallPlaces *stall_places_new(void);
void stall_places_free(StallPlaces *places);

/* `name` must tell functions apart, also those that have no symbol. `file` may be empty. */
PlaceId stall_places_add(StallPlaces *places, PlaceId parent, const char *name, const char *file,
                         bool is_kernel);

uint32_t stall_places_count(const StallPlaces *places);
Place stall_places_get(const StallPlaces *places, PlaceId id);

/* Of a wait there. */
WaitPurpose stall_places_purpose(StallPlaces *places, PlaceId id);

/* Of the clock. The second gives a new array by PlaceId: how many are there or below. */
void stall_places_count_sample(StallPlaces *places, PlaceId id);
uint64_t *stall_places_sum_samples(const StallPlaces *places);

/* The innermost frame that both have. */
PlaceId stall_places_shared(const StallPlaces *places, PlaceId a, PlaceId b);
