#!/bin/sh
# `perfloom stat` on hardware counters, against loops of known length. It runs in a build folder.
set -eu

bin/perfloom list --format csv | grep -q '^instructions,hardware' ||
	{ echo "skipped: this machine has no PMU"; exit 77; }

# check EVENTS TOLERANCE QUALITY: the first event is instructions.
check() {
	bin/perfloom stat -e "$1" --by thread --format csv programs/loops 2>&1 |
		awk -F, -v tolerance="$2" -v quality="$3" '
		{ print }
		$3 ~ /^loop-/ {
			error = $4 / (substr($3, 6) * 10000000) - 1
			good += error * error <= tolerance * tolerance && $NF ~ quality
		}
		END { exit good != 6 }'
}

check instructions:u,cycles:u 0.001 '^measured'
bin/perfloom stat programs/loops 2>&1 | grep 'instructions per cycle'

# More events than any PMU has counters.
many=instructions:u
for code in 01 02 03 04 05 06 07 09 0a 0b 10 12 13 14; do
	many=$many,r$code:u
done
check "$many" 0.5 scaled
