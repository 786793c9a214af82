#!/bin/sh
# Waiting stacks, where the kernel shows neither frame pointer nor link register. It runs in a build folder.
set -eu

profile=$(mktemp)
trap 'rm -f "$profile"' EXIT

# expect PATTERN: such stacks have waited for at least 0.8 of the planted second.
expect() {
	bin/perfloom export "$profile" --time wait --format folded -o - | awk -v pattern="$1" '
		{ lines = lines $0 "\n" }
		$0 ~ pattern && !/\[cut\]/ { found += $NF }
		END { if (found < 8e8) { printf "no %s in\n%s", pattern, lines; exit 1 } }'
}

for program in waits waits_static waits_unoptimised; do
	echo "$program"
	bin/perfloom record -q -F 250 -o "$profile" -- "programs/$program" sleep 1000 mutex 1000 pipe 1000 array 1000
	expect ';main;in_sleep;.*wait: clock_nanosleep'
	expect ';main;in_mutex;.*wait: futex'
	expect ';main;in_pipe;.*wait: read'
	expect ';main;in_array;'
done

programs/waits deadlock 0 &
trap 'kill $!; rm -f "$profile"' EXIT
for _ in $(seq 20); do
	shown=$(bin/perfloom stacks $!)
	case $shown in *Deadlock:*take_both*cross_locks*) exit 0 ;; esac
	sleep 1
done
echo "$shown"
exit 1
