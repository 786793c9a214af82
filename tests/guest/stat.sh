#!/bin/sh
# `perfloom stat` on hardware counters, against loops of known length. It runs in a build folder.
set -eu

bin/perfloom list --format csv | grep -q '^instructions,hardware' ||
	{ echo "skipped: this machine has no PMU"; exit 77; }

# total EVENTS TOLERANCE QUALITY: the loops add up to 210 million instructions.
total() {
	bin/perfloom stat -e "$1" --by event --format csv programs/loops 2>&1 |
		awk -F, -v tolerance="$2" -v quality="$3" '
		{ print }
		$1 == "instructions:u" { good = (e = $2 / 210000000 - 1) * e <= tolerance * tolerance && $NF ~ quality }
		END { exit !good }'
}

total instructions:u 0.002 '^measured'

# More events than any PMU has counters.
many=instructions:u
for code in 01 02 03 04 05 06 07 09 0a 0b 10 12 13 14; do
	many=$many,r$code:u
done
total "$many" 0.2 '^scaled'

# rows EVENTS TOLERANCE QUALITY COMMAND...: each thread has its own count.
rows() {
	events=$1 tolerance=$2 quality=$3
	shift 3
	bin/perfloom stat -e "$events" --by thread --format csv "$@" 2>&1 |
		awk -F, -v tolerance="$tolerance" -v quality="$quality" '
		{ print }
		$3 ~ /^loop-/ { good += (e = $4 / (substr($3, 6) * 10000000) - 1) * e <= tolerance * tolerance && $NF ~ quality }
		END { exit good != 6 }'
}

rows instructions:u,task-clock 0.001 '^measured' programs/loops

# These fit the PMU once but not twice, so the total is the sum of the threads.
four=instructions:u,r01:u,r02:u,r03:u
rows $four 0.001 '^measured' programs/loops
total $four 0.002 '^measured'

# With no agent to hold a thread up, its gauge comes late. The count says so if that matters.
rows instructions:u 0.1 '^(measured|partial|instructions:u=partial)' programs/loops_static

bin/perfloom stat programs/loops 2>&1 | grep 'instructions per cycle'
