/* The label `task` of waiting processes. Only so many get one, as each takes room in a trace. */
#pragma once

#include "agent/runtime/beam/code.h"

typedef struct BeamLabels BeamLabels;

BeamLabels *beam_labels_new(void);
void beam_labels_free(BeamLabels *labels);

/* NULL if too many others have one. It lasts until the next call. `name` is an atom, or 0. */
const char *beam_labels_find(BeamLabels *labels, BeamReader *reader, uint64_t pid, uint64_t name);
