# shellcheck shell=sh
# Runs in the guest: a crash, and the OOM killer at work in a cgroup.
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/small
echo 32M >/sys/fs/cgroup/small/memory.max
cat >crash <<'END'
ends fault
sh -c 'echo $$ >/sys/fs/cgroup/small/cgroup.procs && exec ends hoard'
END
stacktap-agent --budget 100 -o app.ring --ring 1M --snapshots kept --trigger crash -- sh crash </dev/null
