/* The machine code that Erlang's emulator generates for x86-64. */
#pragma once

#include "common/arch/beam.h"

extern const BeamArch x86_64_beam;
