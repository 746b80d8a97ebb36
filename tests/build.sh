#!/bin/bash
# Builds the programs and their tests in FOLDER, with warnings as errors.
# usage: tests/build.sh FOLDER [CMAKE_OPTION...]
set -euo pipefail

# CI may lint and test in one folder at once.
mkdir -p "$1"
exec 9<"$1"
flock 9
cmake -S "$(dirname "$0")/.." -B "$1" --log-level=WARNING \
	-DSTACKTAP_TESTS=ON -DSTACKTAP_WERROR=ON "${@:2}"
cmake --build "$1" --parallel "$(nproc)"
