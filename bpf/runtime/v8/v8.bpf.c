#include "bpf/runtime/v8/step.h"
#include "bpf/walk/stages.h"

RUNTIME_STAGE(add_v8_frames)
