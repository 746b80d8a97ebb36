#!/bin/bash
# Installs what the build needs, builds stacktap, profiles a process for a few seconds, and leaves
# a flame graph in the current folder. With no PID, it profiles a demo program.
# usage: packaging/quickstart.sh [PID]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build
seconds=5

if (($# > 1)) || [[ ! ${1-1} =~ ^[1-9][0-9]*$ ]]; then
	echo "usage: $0 [PID]" >&2
	exit 2
fi
if (($#)) && [[ ! -d /proc/$1 ]]; then
	echo "${0##*/}: there is no process $1; find one with ps or pidof" >&2
	exit 1
fi

"$root/packaging/install-dependencies.sh" build
cmake -S "$root" -B "$build" --log-level=WARNING
cmake --build "$build" --parallel "$(nproc)"

if (($#)); then
	stem=profile-$1
	target=(-d "${seconds}s" -p "$1")
else
	stem=demo
	cc -O2 -g -o "$build/shares" "$root/tests/workloads/shares.c"
	target=(-- "$build/shares" "$seconds")
fi
name=$stem
for ((number = 2; ; number++)); do
	[[ -e $name.stk || -e $name.svg ]] || break
	name=$stem-$number
done

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Recording for $seconds seconds; only the agent runs as root." >&2
trap : INT # Ctrl-C ends the recording early, and it is still converted.
"${as_root[@]}" "$build/bin/stacktap-agent" -F 999 -o "$name.stk" "${target[@]}" ||
	[[ -e $name.stk ]]
trap - INT
"$build/bin/stacktap" convert "$name.stk" -o "$name.svg"

echo
echo "Open $PWD/$name.svg in a browser. To see more of the same trace:"
echo "  $build/bin/stacktap top $name.stk"
