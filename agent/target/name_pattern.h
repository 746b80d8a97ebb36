/* Compiles the glob of --name for the kernel. */
#pragma once

#include "bpf/base/shared.h"

/*
 * It matches nothing if the glob is beyond the kernel, which leaves those processes to the agent.
 */
struct name_pattern name_pattern_from(const char *glob);
