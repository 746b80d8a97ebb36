# shellcheck shell=sh
# Runs in a guest whose CPU 1 is isolated, and counts that CPU's interrupts for a second at a time.

interrupts() {
	awk 'NR > 1 { sum += $3 } END { print sum }' /proc/interrupts
}

count() {
	before=$(interrupts)
	sleep 1
	echo "$1 $(($(interrupts) - before))" >>interrupts.txt
}

taskset 2 second 600000 &
bystander=$!
first 600000 &
target=$!
sleep 1
count no_agent

stacktap-agent -F 199 -p $target -o isolated.stk &
agent=$!
while [ ! -s isolated.stk ] && [ -d /proc/$agent ]; do sleep 0.05; done
count target_elsewhere

kill -STOP $bystander
taskset -p 2 $target
count target_there

taskset -p 1 $target
kill -CONT $bystander
sleep 2
count target_gone
kill $agent
wait $agent

# A target that is there from the start, and is never switched.
record resident -p $bystander -d 1s
