/* Tells input formats apart by their content. */
#pragma once

#include <stdio.h>

#include "converter/import/importer.h"

/* The one for an open input. For an unknown format, the error lists the known ones. */
const Importer *importer_of(Input *input, GError **error);

/* Adds an open input to the profile. */
bool importer_read(Input *input, Profile *profile, GError **error);

/* After the last input of a profile. */
bool importers_finish(Profile *profile, GError **error);

/* Prints an open input's records, if its format has such a view. */
bool importer_dump(Input *input, FILE *out, GError **error);

/* Whether a file that starts so is a recording, which no conversion could make again. */
bool importer_sees_recording(const uint8_t *start, size_t size);

/* Fails unless the input's records can be copied into a trace. */
bool importer_check_sliceable(const Importer *importer, const Input *input, GError **error);
