# shellcheck shell=sh
# What every script in a guest can call. boot.sh puts this before it.

# An emulated agent needs more CPU time than the default budget gives, and would cut stacks short.
# usage: record NAME AGENT_OPTION...    writes NAME.stk
record() {
	trace=$1.stk
	shift
	stacktap-agent -F 199 --budget 100 -o "$trace" "$@"
}

# The same in the background, until `end`. It returns when the agent samples.
begin() {
	trace=$1.stk
	shift
	stacktap-agent -F 199 --budget 100 -o "$trace" "$@" &
	agent=$!
	while [ ! -s "$trace" ] && [ -d "/proc/$agent" ]; do sleep 0.05; done
}

end() {
	kill "$agent"
	wait "$agent"
}

# Each way to allocate, once. Writes heap.stk, and the truth to heap.txt.
record_heap() {
	mkfifo go
	heap 0 sleeps 0 by_ <go >heap.txt &
	pid=$!
	exec 3>go
	begin heap --heap -p $pid
	# Setting the probes one by one takes a while.
	sleep 3
	echo >&3
	until [ "$(wc -l <heap.txt)" = 2 ]; do sleep 0.1; done
	end
	exec 3>&-
	rm go
}
