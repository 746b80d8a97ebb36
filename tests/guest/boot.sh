#!/bin/bash
# Boots one of Debian's kernels under QEMU, runs SCRIPT there as root with the PROGRAMs in /bin, and
# unpacks the files that it leaves in its folder into RESULTS. An arm64 guest also has as its /usr
# all that packaging/unpack-arm64.sh has unpacked. A PROGRAM may be any file or folder.
# usage: [KERNEL_OPTIONS=...] [QEMU_OPTIONS=...] [GUEST_SECONDS=360] \
#        tests/guest/boot.sh KERNEL CACHE RESULTS SCRIPT PROGRAM...
# KERNEL is 6.1 or 6.12 for x86-64, or arm64-6.1, arm64-6.12 or arm64-6.12-16k.
set -euo pipefail
kernel=$1 cache=$2 results=$3 script=$4
shift 4
here=$(dirname "$0")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
mkdir -p "$cache" "$root"/{bin,dev,proc,sys,tmp,results}

# Puts a module that is not built in after those that it needs.
keep_module() {
	local file needed
	file=$(find "$work/package" -name "${1//[-_]/[-_]}.ko*")
	[[ -n $file && ! -e $work/modules/$1 ]] || return 0
	xz -dcf "$file" >"$work/modules/$1"
	for needed in $(grep -aozP '^depends=\K.*' "$work/modules/$1" | tr ',\0' '  '); do
		keep_module "$needed"
	done
	echo "$1" >>"$work/modules/order"
}

# usage: fetch_kernel VERSION FLAVOUR [APT_OPTION...]
fetch_kernel() {
	local package
	[[ ! -s $cache/$kernel ]] || return 0
	package=$(apt-cache "${@:3}" pkgnames "linux-image-$1." | grep -E -- "-$2\$" | sort -V | tail -1)
	(cd "$work" && apt-get "${@:3}" download -qq -o APT::Sandbox::User="$(id -un)" "$package")
	dpkg-deb --extract "$work"/*.deb "$work/package"
	mkdir "$work/modules"
	keep_module nvme
	keep_module crc32c_generic # ext4 asks for it by name
	keep_module ext4
	cp -rT "$work/modules" "$cache/$kernel.modules"
	mv "$work"/package/boot/vmlinuz-* "$cache/$kernel"
}

prepare_x86_64() {
	fetch_kernel "$kernel" cloud-amd64
	cp "$(command -v busybox)" "$root/bin"
	{ ldd "$@" 2>/dev/null || true; } | awk '/^\t.*\// { print $2 == "=>" ? $3 : $1 }' | sort -u |
		xargs -r cp -L --parents -t "$root"
	options="console=ttyS0"
	machine=(qemu-system-x86_64 -cpu max -m 1G -serial stdio -serial "file:$work/results.tar")
}

# The guest reads from a disk only what it uses. Guests share the image, and none writes to it.
make_disk() {
	local debian=$1 disk=$2
	[[ ! $disk -nt $debian/../unpacked ]] || return 0
	PATH=$PATH:/usr/sbin mke2fs -qF -t ext4 -b 4096 -O ^has_journal,^metadata_csum -d "$debian" \
		"$disk.new" "$(($(du -sm "$debian" | cut -f1) * 5 / 4 + 256))M" >/dev/null
	mv "$disk.new" "$disk"
}

prepare_arm64() {
	local version flavour debian
	IFS=- read -r _ version flavour <<<"$kernel"
	debian=$("$here/../../packaging/unpack-arm64.sh" busybox-static libc6)
	flavour=${flavour:+arm64-$flavour}
	{
		flock 9
		fetch_kernel "$version" "${flavour:-cloud-arm64}" -c "$debian/../apt.conf"
		make_disk "$debian" "$debian.img"
	} 9>"$debian/../lock"
	cp "$debian/bin/busybox" "$root/bin"
	cp -r "$cache/$kernel.modules" "$root/modules"
	truncate -s 4G "$work/results.tar"
	options="console=ttyAMA0 cryptomgr.notests"
	# Emulating the standard cipher for signed addresses, or long vectors, is very slow.
	machine=(
		qemu-system-aarch64 -M "virt,gic-version=3" -cpu "max,pauth-impdef=on,sve=off,sme=off"
		-m 2G -serial stdio -device "nvme,serial=guest"
		-drive "id=debian,if=none,format=raw,snapshot=on,file=$debian.img"
		-drive "id=results,if=none,format=raw,cache=unsafe,file=$work/results.tar"
		-device "nvme-ns,drive=debian,nsid=1" -device "nvme-ns,drive=results,nsid=2"
	)
}

if [[ $kernel == arm64-* ]]; then
	prepare_arm64
else
	prepare_x86_64 "$@"
fi
(($# == 0)) || cp -rH "$@" "$root/bin"
cat "$here/functions.sh" "$script" >"$root/script"
cp "$here/init.sh" "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initramfs"

read -ra more <<<"${QEMU_OPTIONS-}"
machine+=("${more[@]}")
# Emulated, because KVM inside another virtual machine can hang.
timeout "${GUEST_SECONDS:-360}" "${machine[@]}" -accel tcg -smp 2 -nodefaults -display none -no-reboot \
	-kernel "$cache/$kernel" -initrd "$work/initramfs" \
	-append "$options quiet panic=-1 ${KERNEL_OPTIONS-}" </dev/null
tar -xf "$work/results.tar" -C "$results"
