/* Tells input formats apart by their content. */
#pragma once

#include <stdio.h>

#include "converter/import/input.h"

/* The format of an open input. The error lists the formats that can be read. */
const Importer *importer_choose(const Input *input, GError **error);

/* Prints an open input's records, if its format has such a view. */
bool importer_dump(Input *input, FILE *out, GError **error);

/* Whether a file that starts so is a recording, which no conversion could make again. */
bool importer_sees_recording(const uint8_t *start, size_t size);
