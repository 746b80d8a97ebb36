/* The Arch's `probing`. */
#pragma once

#include "common/arch/probing.h"

extern const ProbeArch arm64_probing;
