#include "bpf/runtime/go/step.h"
#include "bpf/walk/stages.h"

RUNTIME_STAGE(read_goroutine)
