#!/bin/bash
# Installs what the tests need, builds, and runs them all. Other arguments go to pytest.
# usage: tests/run.sh [--sanitize] [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

build=build sanitize=OFF
if [[ ${1-} == --sanitize ]]; then
	build=build-sanitize sanitize=ON
	set -- -m 'not static' "${@:2}"
fi

packaging/install-dependencies.sh test
tests/build.sh "$build" -DSTACKTAP_SANITIZE="$sanitize"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error

# The agent needs root. sudo resets the environment, which says where the user's tools are.
as_root=()
if ((EUID != 0)); then
	as_root=(sudo env "PATH=$PATH:/usr/sbin" "RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}")
	for name in CI STACKTAP_CORPUS STACKTAP_KERNELS STACKTAP_PYTHONS; do
		[[ ! -v $name ]] || as_root+=("$name=${!name}")
	done
fi
# One test at a time: some compare the samples with the CPU time that a workload gets. The system's
# Python is the one that has apt's modules, and it leaves no file of root's in the tree.
"${as_root[@]}" env "STACKTAP_BUILD=$PWD/$build" \
	/usr/bin/python3 -B -m pytest -p no:cacheprovider --durations=10 "$@"
