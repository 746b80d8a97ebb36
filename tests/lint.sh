#!/bin/bash
# Installs the linters and runs them all, on every file that git does not ignore.
# usage: tests/lint.sh
set -euo pipefail
cd "$(dirname "$0")/.."

# Runs a command on the files that match the patterns before "--". Options of xargs may come first.
on_files() {
	local patterns=()
	while [[ $1 != -- ]]; do
		patterns+=("$1")
		shift
	done
	git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
		xargs -0 --no-run-if-empty "${@:2}"
}

failed=()
check() {
	echo "== $1"
	"${@:2}" || failed+=("$1")
}

# Each run also counts the warnings that it hid, which are those in system headers.
tidy() {
	on_files "$@" 2>&1 | sed -E '/^[0-9]+ warnings? generated\.$/d'
}

packaging/install-dependencies.sh lint
tests/build.sh build # clang-tidy needs the compile commands and the generated headers

python_headers=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')

check clang-format on_files '*.[ch]' '*.cc' '*.cpp' -- clang-format --dry-run --Werror
check black on_files '*.py' -- black --check --diff --quiet
check flake8 on_files '*.py' -- flake8
check mypy on_files '*.py' ':!tests/e2e' ':!tests/workloads' -- \
	env MYPYPATH=tests/e2e mypy --strict --scripts-are-modules --follow-imports=silent \
	--allow-untyped-calls # benchmarks call the helpers of the tests, which need no types
check shellcheck on_files '*.sh' '*.bash' .ci/run -- shellcheck --external-sources
check "eslint and tsc" npm run --silent lint
# Some workloads use attributes that only gcc has, and Java's need a JDK's headers.
check clang-tidy tidy '*.c' '*.cc' ':!bpf' ':!tests/workloads/java' ':!tests/workloads/*_arm64.c' -- -n 4 -P "$(nproc)" clang-tidy --quiet -p build \
	--extra-arg=-Wno-unknown-attributes --extra-arg="-isystem$python_headers"
check "clang-tidy on arm64's workloads" tidy 'tests/workloads/*_arm64.c' -- -I FILE \
	clang-tidy --quiet FILE -- -target aarch64-linux-gnu -D_GNU_SOURCE
for processor in x86:x86_64 arm64:aarch64; do
	check "clang-tidy on BPF for ${processor#*:}" tidy 'bpf/*.c' -- -I FILE -P "$(nproc)" \
		clang-tidy --quiet FILE -- -target bpf -std=gnu11 -O2 -I. "-D__TARGET_ARCH_${processor%:*}" \
		-isystem "/usr/${processor#*:}-linux-gnu/include"
done

if ((${#failed[@]})); then
	printf 'failed: %s\n' "${failed[@]}" >&2
	exit 1
fi
