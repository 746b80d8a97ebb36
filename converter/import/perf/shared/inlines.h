/* Java's perf-map-agent names compiled code by the methods that it inlines: "A::run->B::step". */
#pragma once

#include "converter/import/shared/stack_maker.h"

bool perf_inlines_are_in(const char *name);

/* As stack_maker_add_caller(), but a JIT frame with such a name becomes one for each method. */
void perf_inlines_add_caller(StackMaker *maker, FrameId id);
