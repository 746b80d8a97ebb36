# shellcheck shell=sh
# Runs in the arm64 guest: each part's script, in a folder of its own. See tests/e2e/arm64/.

for part in /bin/parts/*; do
	name=${part##*/}
	mkdir "$name"
	cp -rfl "$part"/* /bin
	# shellcheck disable=SC1091 # one of this folder
	(cd "$name" && . "$part/script") >"$name/output.txt" 2>&1
	echo "$name ended at $(cut -d ' ' -f 1 /proc/uptime) s"
done
uname -r >release
dmesg -r >dmesg.txt
