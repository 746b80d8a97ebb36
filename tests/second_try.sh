#!/bin/bash
# Runs pytest, and once more for its failed tests if all were near misses (see e2e/chance.py).
# The second run is a new process, so every fixture records anew.
# usage: tests/second_try.sh PYTEST_COMMAND...
set -euo pipefail

status=0
"$@" || status=$?
((status == 75)) || exit "$status"
exec "$@" --last-failed
