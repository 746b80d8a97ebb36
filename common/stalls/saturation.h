/* Tells whether a polling loop is so busy that it may pass through its idle call without sleeping.
 */
#pragma once

#include "common/stalls/watch.h"

/* Sets the watch's `busy_poll` if its sightings show that. They must be sorted and linked. */
void saturation_look_for(Watch *watch, const StallPlaces *places);

bool saturation_is_polling(const StallPlaces *places, const Sighting *sighting);
