#!/bin/bash
# The kernel matrix: runs the static agent on this machine's kernel, and on Debian's under QEMU.
# usage: tests/kernels.sh [VERSION...]    (6.1 and 6.12 by default)
set -euo pipefail

STACKTAP_KERNELS=${*:-6.1 6.12} exec "$(dirname "$0")/run.sh" tests/e2e/test_kernels.py
