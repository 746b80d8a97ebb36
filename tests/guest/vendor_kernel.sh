# shellcheck shell=sh
# Runs in a guest whose number vouches for nothing, and then takes one feature after another from it.
record_with_messages() {
	record "$@" 2>"$1.txt"
}

hide() {
	mount -t tmpfs none "$(realpath "$1")"
}

mount -t securityfs none /sys/kernel/security
cp /sys/kernel/security/lockdown lockdown
grep -A1 ' __check_object_size$' /proc/kallsyms >symbols

record_with_messages all --off-cpu --calls first:first -- first 300

# To libbpf, the kernel's tasks now lack a field that only the programs for waits read.
sed s/sum_exec_runtime/sum_exec_renamed/ /sys/kernel/btf/vmlinux >/tmp/types
mount --bind /tmp/types /sys/kernel/btf/vmlinux
hide /sys/bus/event_source/devices/uprobe
record_with_messages bare --off-cpu --calls first:first -- first 300
umount /sys/kernel/btf/vmlinux

hide /sys/bus/event_source/devices/kprobe
record_with_messages unseen -- true
record_with_messages forced --allow-unsafe-kernel -- true

echo confidentiality >/sys/kernel/security/lockdown
record_with_messages secret -- true
record_with_messages secret_forced --allow-unsafe-kernel -- true
dmesg -r >dmesg.txt
