#include "bpf/runtime/jvm/step.h"
#include "bpf/walk/stages.h"

RUNTIME_STAGE(add_jvm_frames)
