/* Adds the profiles of a speedscope file, whose tree has its stacks, to the model. */
#pragma once

#include "converter/import/speedscope/document.h"

/* Gives how many samples and events were kept. */
uint64_t speedscope_lanes_observe(const Document *document, const Input *input);
