#!/bin/bash
# Leaves in FOLDER a Debian package of each program, for this system's release, and a tarball of the
# static agent, for any Linux. BUILD is a build folder to use or to make.
# usage: packaging/make-packages.sh FOLDER [BUILD]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
if (($# < 1 || $# > 2)); then
	echo "usage: $0 FOLDER [BUILD]" >&2
	exit 2
fi
mkdir -p "$1"
folder=$(realpath "$1")
build=$(realpath -m "${2-$root/build}")
# What is linked into the static agent. Their licences travel with it.
linked=(
	libbpf-dev libc6-dev libelf-dev libglib2.0-dev libpcre2-dev libprotobuf-c-dev libssl-dev
	libxxhash-dev libzstd-dev zlib1g-dev
)

"$root/packaging/install-dependencies.sh" package
cmake -S "$root" -B "$build" --log-level=WARNING
cmake --build "$build" --parallel "$(nproc)" --target all static-agent

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
umask 022
cpack --config "$build/CPackConfig.cmake" -B "$staging" >/dev/null
mv "$staging"/*.deb "$folder"

name=$("$build/static/stacktap-agent" --version | tr ' ' -)-linux-$(uname -m)
mkdir -p "$staging/$name/licences"
install -s "$build/static/stacktap-agent" "$staging/$name"
cp "$root/LICENSE" "$build/packaging/stacktap-agent.1.gz" \
	"$root/packaging/systemd/stacktap-recorder@.service" "$staging/$name"
for package in "${linked[@]}"; do
	dpkg-query -W -f '${source:Package} ${source:Version}\n\n' "$package" |
		cat - "/usr/share/doc/$package/copyright" >"$staging/$name/licences/${package%-dev}"
done
cp /usr/share/common-licenses/{Apache-2.0,GPL-2,LGPL-2.1} "$staging/$name/licences"
tar -C "$staging" --owner=0 --group=0 -czf "$folder/$name.tar.gz" "$name"
ls "$folder"/stacktap*
