# shellcheck shell=sh
# Snapshots of crashes, and of the OOM killer's work.

echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/small
echo 32M >/sys/fs/cgroup/small/memory.max
cat >crash <<'END'
for way in fault stray-call handler-exits recover; do
	ends $way
done
sh -c 'echo $$ >/sys/fs/cgroup/small/cgroup.procs && exec ends hoard'
END
record crashes --ring 1M --snapshots kept --trigger crash -- sh crash </dev/null
rmdir /sys/fs/cgroup/small
