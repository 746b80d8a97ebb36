#!/bin/bash
# Builds the programs and their tests in FOLDER, with warnings as errors.
# usage: tests/build.sh FOLDER [CMAKE_OPTION...]
set -euo pipefail

cmake -S "$(dirname "$0")/.." -B "$1" --log-level=WARNING \
	-DSTACKTAP_TESTS=ON -DSTACKTAP_WERROR=ON "${@:2}"
cmake --build "$1" --parallel "$(nproc)"
