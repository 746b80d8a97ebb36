/*
 * The member "meta" of a Firefox profile: its clock, its units, and what is known of its quality.
 */
#pragma once

#include "converter/export/firefox/markers.h"

void firefox_meta_put(const Sequence *sequence, const FirefoxTables *tables,
                      const FirefoxMarkers *markers, JsonWriter *json);
