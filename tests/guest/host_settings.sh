# shellcheck shell=sh
# Runs in the guest: the recordings that need a whole host, or change its settings.

uname -r >release

shares 600 &
record attach -p $! -d 3s
kill $!

sleep 600 &
stacktap-agent --off-cpu -p $! -d 1s -o waits.stk
kill $!

stacktap-agent --budget 100 --calls first:first -o calls.stk -- first 1

# No tracefs is mounted yet, and none must be afterwards.
stacktap-agent --budget 100 --event raw_syscalls:sys_enter -o events.stk -- events 3
cat /proc/mounts >mounts.txt

record_heap

# A runtime's program is loaded only when a target has that runtime.
PYTHONHOME=/ PYTHONPATH=/bin/library.zip stacktap-agent -F 199 --budget 100 -o python.stk -- python3 -S -c '
import time
def spin(until):
    while time.process_time() < until:
        pass
spin(time.process_time() + 1)'
cp /bin/first /bin/beam.smp
stacktap-agent -F 199 -o beam.stk -- beam.smp 300
cp /bin/first /bin/libjvm.so
stacktap-agent -F 199 -o jvm.stk -- libjvm.so 300
stacktap-agent -F 199 -o node.stk -- node 300
record go -- go_labels 1500 systemCalls

# The programs for waits have the steps of all runtimes that are in use compiled in.
mkfifo ready
PYTHONHOME=/ PYTHONPATH=/bin/library.zip python3 -S -c '
import time
def nap():
    print(flush=True)
    time.sleep(600)
nap()' >ready &
pids=$!
read -r _ <ready
for command in 'beam.smp 600000' 'libjvm.so 600000' 'node 600000' 'go_labels 600000 systemCalls'; do
	$command >/dev/null &
	while [ "$(cat /proc/$!/comm)" != "${command%% *}" ]; do sleep 0.05; done
	kill -STOP $!
	pids="$pids $!"
done
stacktap-agent --off-cpu --budget 100 -p "$(echo "$pids" | tr ' ' ,)" -d 1s -o every.stk
# shellcheck disable=SC2086 # a list
kill -KILL $pids
rm ready

begin all --all
sleep 1
first 300
second 300
end

echo 0 >/sys/devices/system/cpu/cpu1/online
begin hotplug --name 'first'
first 300
echo 1 >/sys/devices/system/cpu/cpu1/online
sleep 2
taskset 2 first 300
end

echo 2 >/proc/sys/kernel/kptr_restrict
stacktap-agent -F 199 -o restricted.stk -- timeout 1 dd if=/dev/urandom of=/dev/null bs=1M

service=/sys/fs/cgroup/service
in_cgroup() {
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$@"
}
mkdir -p $service/worker
begin cgroup --cgroup /service
in_cgroup $service/worker first 300
shares 1
rmdir $service/worker $service
mkdir $service
in_cgroup $service second 300
end

# Each is moved after its fork, and its cgroup is gone before the stopped agent can look.
id=3f4a9c0b71de5566778899aabbccddeeff00112233445566778899aabbccddee
mkdir /tmp/systemd /tmp/pids
mount -t cgroup -o none,name=systemd none /tmp/systemd
mount -t cgroup -o pids none /tmp/pids
in_new_cgroup() {
	mkdir -p "$1"
	in_cgroup "$@"
	rmdir "$1"
}
begin units --all
# shellcheck disable=SC2154 # begin sets it
kill -STOP "$agent"
in_new_cgroup /sys/fs/cgroup/system.slice/web.service first 200
in_new_cgroup /sys/fs/cgroup/system.slice/docker-$id.scope second 200
kill -CONT "$agent"
end
begin legacy --all
in_new_cgroup /tmp/systemd/system.slice/web.service first 200
in_new_cgroup /tmp/pids/docker/$id second 200
end

sleep 600 &
sleeper=$!
begin moved --off-cpu -p $sleeper
mkdir /sys/fs/cgroup/late.scope
echo $sleeper >/sys/fs/cgroup/late.scope/cgroup.procs
sleep 1
end
kill $sleeper

quota=/sys/fs/cgroup/quota
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir $quota
echo '20000 100000' >$quota/cpu.max
first 600000 &
limited=$!
echo $limited >$quota/cgroup.procs
ip link set lo up
mkfifo ready
states /tmp >ready &
states=$!
read -r _ <ready
rm ready
stacktap-agent --budget 100 -p $limited -d 2s -o quota.stk
begin states --off-cpu -p $states,$limited
sleep 1.5
kill -USR1 $states
sleep 1
end
kill $states $limited
wait $limited
rmdir $quota
echo -cpu >/sys/fs/cgroup/cgroup.subtree_control

record probes -- return_probes all 200

echo 16 >/proc/sys/vm/nr_hugepages
mkfifo ready
moved_code hugetlb middle 600000 >ready &
read -r _ <ready
rm ready
record huge -p $! -d 1s
kill $!
echo 0 >/proc/sys/vm/nr_hugepages

# Both replace return addresses on the kernel's stack.
tracing=/sys/kernel/tracing
mount -t tracefs none $tracing
echo 'r:read vfs_read' >$tracing/kprobe_events
echo 1 >$tracing/events/kprobes/read/enable
echo ksys_read >$tracing/set_ftrace_filter
echo function_graph >$tracing/current_tracer
dd if=/dev/zero of=/dev/null bs=1M &
record traced -p $! -d 1s
kill $!
echo nop >$tracing/current_tracer
echo 0 >$tracing/events/kprobes/read/enable

unprivileged() {
	capabilities=+bpf,+perfmon,+sys_ptrace,+dac_read_search,+checkpoint_restore
	/bin/setpriv --reuid=65534 --inh-caps=$capabilities --ambient-caps=$capabilities "$@"
}
echo 3 >/proc/sys/kernel/perf_event_paranoid
unprivileged stacktap-agent -o - -- true 2>paranoid.txt >/dev/null
echo 2 >/proc/sys/kernel/perf_event_paranoid
unprivileged stacktap-agent -F 199 --budget 100 -o - -- first 300 >unprivileged.stk

echo 500 >/proc/sys/kernel/perf_event_max_sample_rate
stacktap-agent -F 999 -o /dev/null -- true 2>rate.txt

mount -t tmpfs none /sys/kernel/btf
stacktap-agent -o /dev/null -- true 2>btf.txt
dmesg -r >dmesg.txt
