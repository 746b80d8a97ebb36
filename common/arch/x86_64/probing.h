/* The Arch's `probing`. */
#pragma once

#include "common/arch/probing.h"

extern const ProbeArch x86_64_probing;
