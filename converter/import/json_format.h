/* Tells JSON formats apart by the first key that only one of them has. */
#pragma once

#include "converter/import/importer.h"

/*
 * Which of the importers has that key among its `json_paths`; NULL if none has. The input can still
 * be read from its start. An error says what is wrong with JSON that breaks before such a key.
 */
const Importer *json_format_choose(Input *input, const GPtrArray *importers, GError **error);
