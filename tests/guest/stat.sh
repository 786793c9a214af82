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

# Each thread has its own count, or an estimate of it where the kernel reports none.
bin/perfloom stat -e instructions:u,task-clock --by thread --format csv programs/loops 2>&1 | awk -F, '
	{ print }
	$3 ~ /^loop-/ {
		error = $4 / (substr($3, 6) * 10000000) - 1
		good += $5 > 0 && (error < 0 ? -error : error) <= ($NF ~ /^instructions:u=estimated/ ? 0.15 : 0.001)
	}
	END { exit good != 6 }'

bin/perfloom stat programs/loops 2>&1 | grep 'instructions per cycle'
