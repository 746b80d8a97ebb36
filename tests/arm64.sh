#!/bin/bash
# Builds both programs for arm64, and tests them under QEMU on Debian's 6.1 kernel. With --all also
# on its 6.12 kernels with pages of 4 and 16 KiB, and with Erlang, Java, Node, parked goroutines,
# heaps, crashes and hardware counters.
# usage: tests/arm64.sh [--all] [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

kernels=6.1 with_tools=OFF left_out=(--ignore=tests/e2e/arm64/test_arm64_{crashes,erlang,erlang_tasks,events,go_heap,go_tasks,heap,jvm,jvm_replay,node}.py)
if [[ ${1-} == --all ]]; then
	kernels="6.1 6.12 6.12-16k" with_tools=ON left_out=()
	shift
fi

packaging/install-dependencies.sh test arm64
cmake -S . -B build-arm64 --toolchain cmake/arm64.cmake --log-level=WARNING \
	-DSTACKTAP_WERROR=ON -DSTACKTAP_TESTS=$with_tools
cmake --build build-arm64 --parallel "$(nproc)" --target all static-agent
STACKTAP_KERNELS=${STACKTAP_KERNELS:-$kernels} exec tests/run.sh tests/e2e/arm64 "${left_out[@]}" "$@"
