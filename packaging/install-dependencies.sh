#!/bin/bash
# Installs, with apt, what is missing to build, test or lint stacktap on Debian or Ubuntu.
# usage: packaging/install-dependencies.sh agent|converter|build|package|test|bench|lint|fuzz|arm64...
# "build" is for both programs. "arm64" is for a cross-build: see cmake/arm64.cmake.
set -euo pipefail
cd "$(dirname "$0")/.."

# PACKAGE:COMMAND is installed only if there is no such command, because many people get these
# from elsewhere.
common_packages=(build-essential cmake pkg-config protobuf-c-compiler)
common_libraries=(
	libelf-dev libglib2.0-dev libprotobuf-c-dev libssl-dev libxxhash-dev libzstd-dev zlib1g-dev
)
agent_packages=(clang)
agent_libraries=(libbpf-dev)
converter_libraries=(
	libcapstone-dev libcurl4-openssl-dev libdebuginfod-dev libdeflate-dev libdw-dev libiberty-dev
	liblzma-dev libpcre2-dev libtomlplusplus-dev libyajl-dev
)
cross_packages=(g++-aarch64-linux-gnu:aarch64-linux-gnu-g++ qemu-user:qemu-aarch64)
# redis-tools has the server's program too. The redis-server package would start a service.
test_packages=(
	debuginfod dwz elfutils fonts-dejavu-core golang-go:go graphviz iproute2 libc6-dbg
	libcmocka-dev librsvg2-bin libxml2-utils lld llvm mold nodejs:node npm:npm python3-dbg
	python3-greenlet python3-protobuf python3-pyte python3-pytest python3-pytest-xdist
	python3-xxhash python3-zstandard
	redis-tools rustc:rustc file groff-base libpython3-dev valgrind zstd
	busybox-static cpio lz4 musl-tools openssl qemu-system-x86 qemu-system-arm e2fsprogs
	default-jdk-headless:javac erlang-base:erlc gunicorn luajit perl php-cli:php ruby:ruby sudo wrk
	elixir:elixir erlang-dev erlang-runtime-tools strace libboost-context-dev libst-dev postgresql
	heaptrack libjemalloc-dev libmimalloc2.0 libtcmalloc-minimal4
)
bench_packages=(
	dav1d ffmpeg gmp-ecm gnupg gnutls-bin isal libblis4-serial libcoro-perl libjpeg-turbo-progs
	liblapack3 libopenblas0-pthread libpth-dev mpg123 python3-nacl python3-numpy
	bpfcc-tools gdb libbpf-tools qemu-utils time vpx-tools x264 x265
)
# The replay tests step programs of the other processor too.
if [[ $(uname -m) == aarch64 ]]; then
	test_packages+=(gcc-x86-64-linux-gnu libc6-dev-amd64-cross qemu-user)
else
	test_packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
fi
lint_packages=(
	black clang-format clang-tidy flake8 git libcmocka-dev mypy nodejs:node npm:npm shellcheck
	linux-libc-dev-amd64-cross linux-libc-dev-arm64-cross
)
if grep -qsiE '^ID(_LIKE)?=.*ubuntu' /etc/os-release; then
	agent_packages+=(linux-tools-generic)
	test_packages+=(chromium-browser:chromium firefox:firefox)
else
	agent_packages+=(bpftool)
	test_packages+=(chromium:chromium firefox-esr:firefox-esr linux-perf:perf)
fi

fail() {
	echo "${0##*/}: $2" >&2
	exit "$1"
}

is_present() {
	if [[ $1 == *:* ]]; then
		command -v "${1#*:}" >/dev/null
	else
		[[ $(dpkg-query -W -f '${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
	fi
}

install_missing() {
	local entry missing=() as_root=()
	for entry; do
		is_present "$entry" || missing+=("${entry%:*}")
	done
	((${#missing[@]})) || return 0

	command -v apt-get >/dev/null ||
		fail 1 "there is no apt here; install this system's equivalents of: ${missing[*]}"
	if ((EUID != 0)); then
		command -v sudo >/dev/null || fail 1 "as root, run: apt-get install ${missing[*]}"
		as_root=(sudo)
	fi
	echo "Installing ${missing[*]}" >&2
	# One broken source in the user's list should not stop the others from serving.
	"${as_root[@]}" apt-get update -qq || true
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}"
}

purposes="agent, converter, build, package, test, bench, lint, fuzz or arm64"
(($#)) || fail 2 "name what to install for: $purposes"
wanted=("${common_packages[@]}" "${common_libraries[@]}")
needs_node_modules=false needs_arm64_root=false
for purpose; do
	[[ $purpose == converter ]] || wanted+=("${agent_packages[@]}" "${agent_libraries[@]}")
	[[ $purpose == agent ]] || wanted+=("${converter_libraries[@]}")
	case $purpose in
	agent | converter | build) ;;
	package) wanted+=(file) ;;
	fuzz) wanted+=(libclang-rt-dev) ;;
	arm64) wanted+=("${cross_packages[@]}") needs_arm64_root=true ;;
	test) wanted+=("${test_packages[@]}") needs_node_modules=true ;;
	bench) wanted+=("${test_packages[@]}" "${bench_packages[@]}") ;;
	lint) wanted+=("${lint_packages[@]}") needs_node_modules=true ;;
	*) fail 2 "'$purpose' is not one of $purposes" ;;
	esac
done

install_missing "${wanted[@]}"
if $needs_arm64_root; then
	packaging/unpack-arm64.sh libc6-dev libcmocka-dev "${common_libraries[@]}" \
		"${agent_libraries[@]}" "${converter_libraries[@]}" >/dev/null
fi
if $needs_node_modules && [[ package-lock.json -nt node_modules/.package-lock.json ]]; then
	npm ci --no-audit --no-fund
fi
