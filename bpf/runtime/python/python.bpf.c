#include "bpf/runtime/python/step.h"
#include "bpf/walk/stages.h"

RUNTIME_STAGE(add_python_frames)
