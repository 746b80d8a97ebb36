#!/bin/bash
# Runs libFuzzer under ASan and UBSan on each target, or on those that are named. What it finds lands
# in tests/fuzz/findings/TARGET/, which the tests replay. Run tests/run.sh once before.
# usage: tests/fuzz/run.sh [SECONDS [TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/../.."

build="build-fuzz"
packaging/install-dependencies.sh fuzz
CC=clang CXX=clang++ cmake -S . -B $build --log-level=WARNING \
	-DSTACKTAP_TESTS=ON -DSTACKTAP_SANITIZE=ON -DSTACKTAP_FUZZ=ON
cmake --build $build --parallel "$(nproc)" --target fuzz
[[ -d $build/seeds ]] || PYTHONPATH=tests/e2e /usr/bin/python3 -B tests/e2e/fuzz_seeds.py $build/seeds

targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(build/tests/fuzz)

unset DEBUGINFOD_URLS
export G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1
status=0
for target in "${targets[@]}"; do
	findings=tests/fuzz/findings/$target
	mkdir -p "$build/corpus/$target" "$findings"
	STACKTAP_FUZZ_TARGET=$target $build/tests/fuzz -max_total_time="${1-300}" -timeout=10 \
		-malloc_limit_mb=1024 -close_fd_mask=3 -artifact_prefix="$findings/" \
		"$build/corpus/$target" "$build/seeds/$target" >"$build/$target.log" 2>&1 || status=1
	echo "$target: $(grep -aE '^(Done|SUMMARY)' "$build/$target.log")"
done
exit $status
