# shellcheck shell=sh
# QEMU emulates a counter of cycles, and no cache.

record cycles --event cycles --event page-faults -- first 2000
record absent --event LLC-prefetch-misses -- true 2>absent.txt
