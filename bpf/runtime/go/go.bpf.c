#include "bpf/runtime/go/step.h"
#include "bpf/walk/stages.h"

RUNTIME_STAGE(add_go_labels)
