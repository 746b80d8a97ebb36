/* What the agent has told the step about a process. */
#pragma once

#include "bpf/runtime/go/shared.h"
#include "bpf/walk/walk.h"

static __always_inline const struct go_layout *go_layout_of(const struct walker *walker)
{
	return (const struct go_layout *)&walker->walk->space.layout;
}
