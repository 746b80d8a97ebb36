/* The runtimes that have a step in the kernel. */
#pragma once

enum kernel_runtime { NO_KERNEL_RUNTIME, KERNEL_RUNTIME_PYTHON, KERNEL_RUNTIME_BEAM };
