#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process. The second serial port carries the results out.
/bin/busybox --install -s /bin 2>/dev/null
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t devtmpfs dev /dev
cd /results && sh /script
stty -F /dev/ttyS1 raw
tar -cz . >/dev/ttyS1
reboot -f
