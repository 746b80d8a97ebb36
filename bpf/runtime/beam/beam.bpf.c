#include "bpf/runtime/beam/step.h"
#include "bpf/walk/stages.h"

RUNTIME_STAGE(find_beam_stack)
