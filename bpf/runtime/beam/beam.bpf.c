#include "bpf/runtime/beam/step.h"
#include "bpf/walk/stages.h"

RUNTIME_STAGE(add_beam_frames)
