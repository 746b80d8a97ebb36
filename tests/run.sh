#!/bin/bash
# Installs what the tests need, builds, and runs the tests of the two programs on this machine.
# Those marked `thorough` need --sanitize, or to be named. Other arguments go to pytest.
# usage: tests/run.sh [--sanitize] [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

build=build sanitize=OFF chosen='(static or not static)' usual='(not thorough or static or capped)'
if [[ ${1-} == --sanitize ]]; then
	build=build-sanitize sanitize=ON chosen='not static and not capped' usual=$chosen
	shift
fi

packaging/install-dependencies.sh test
tests/build.sh "$build" -DSTACKTAP_SANITIZE="$sanitize"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error

# The agent needs root. sudo resets the environment, which says where the user's tools are.
as_root=()
if ((EUID != 0)); then
	as_root=(sudo env "PATH=$PATH:/usr/sbin" "RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}")
	for name in CI STACKTAP_ARM64 STACKTAP_CORPUS STACKTAP_KERNELS STACKTAP_RUNTIMES; do
		[[ ! -v $name ]] || as_root+=("$name=${!name}")
	done
fi
scratch=$(mktemp -d)

# The tests of packaging and of arm64 write to the build folders, as root.
clean_up() {
	"${as_root[@]}" rm -rf "$scratch"
	for folder in "$build" build-*arm64; do
		[[ ! -d $folder ]] || "${as_root[@]}" chown -hR --from=0 --reference="$build" "$folder"
	done
}
trap clean_up EXIT

# The system's Python is the one that has apt's modules. It writes no cache into the tree.
pytest=("${as_root[@]}" env "STACKTAP_BUILD=$PWD/$build"
	/usr/bin/python3 -B -m pytest -o "cache_dir=$scratch" --durations=5)

if (($#)); then
	tests/second_try.sh "${pytest[@]}" -m "$chosen" "$@"
	exit
fi
# One more than a small machine's CPUs, since many tests wait.
"${pytest[@]}" -m "$usual and not sampled and not surroundings" --numprocesses=3 --dist=loadfile
tests/second_try.sh "${pytest[@]}" -m "$usual and sampled" --ignore=tests/e2e/test_kernels.py
