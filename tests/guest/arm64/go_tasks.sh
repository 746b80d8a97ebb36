# shellcheck shell=sh
# Parked goroutines: some that stand still, and some that never rest.

for mode in still moving; do
	go_tasks $mode >$mode.txt &
	pid=$!
	until grep -q ready $mode.txt || [ ! -d /proc/$pid ]; do sleep 0.1; done
	record $mode --off-cpu -p $pid -d 4s
	kill $pid
done
