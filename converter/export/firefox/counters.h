/* Resident sizes, as the viewer's memory tracks. */
#pragma once

#include "converter/export/firefox/owners.h"

/* The member "counters", if there are any. Call it after the threads are written. */
void firefox_counters_put(const FirefoxOwners *owners, JsonWriter *json);
