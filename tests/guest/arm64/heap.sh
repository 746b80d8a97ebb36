# shellcheck shell=sh
# Each way to allocate, once.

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
