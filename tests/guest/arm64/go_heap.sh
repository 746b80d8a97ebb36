# shellcheck shell=sh
# A Go program's heap, beside its own profile of it.

printf '%s\n' shapes collect collect profile 'sleep 600000' | go_heap own.pb.gz >answers.txt &
pid=$!
until [ "$(wc -l <answers.txt)" = 4 ] || [ ! -d /proc/$pid ]; do sleep 0.1; done
record heap --heap -p $pid -d 200ms
kill $pid
