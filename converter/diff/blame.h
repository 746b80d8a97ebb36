/* Finds the few functions whose changes explain all the others. */
#pragma once

#include "converter/diff/inquiry.h"

/* A new array, by row. `unexplained` gets the cost of the code outside the causes. */
Finding *blame_find_causes(Noise *noise, Pair *unexplained);
