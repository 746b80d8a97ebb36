# shellcheck shell=sh
# Erlang: the waiting processes of two cases of handlers.erl. Each leaves its answer in NAME.txt.

# usage: watch NAME SECONDS ARGUMENT...
watch() {
	output=$1 seconds=$2
	shift 2
	mkfifo ready go
	erl -noshell +sbwt none +sbwtdcpu none +sbwtdio none -run handlers main "$output" "$@" <go >ready &
	node=$!
	exec 3>go 4<ready
	read -r _ <&4
	begin "$output" -p $node --off-cpu
	sleep "$seconds"
	end
	sleep 1
	echo >&3
	head -n 1 <&4 >"$output.txt"
	kill -9 $node
	wait $node
	exec 3>&- 4<&-
	rm ready go
}

cp /bin/handlers.beam .
watch applications 3
watch service 10 5000 1 1
