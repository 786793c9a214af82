#!/bin/sh
# stat's -r, -I, -x, -d and -a on hardware counters. The loops add up to 210 million instructions.
set -eu

bin/perfloom list --format csv | grep -q '^instructions,hardware' ||
	{ echo "skipped: this machine has no PMU"; exit 77; }

# lines CONDITION OPTION...: it must hold at the end, with the fields of -x summed for instructions.
lines() {
	condition=$1
	shift
	echo "stat $*"
	bin/perfloom stat -x, "$@" programs/loops 2>&1 | awk -F, '
		{ print; first = /^ / ? 2 : 1 }
		$(first + 2) ~ /^instructions/ { sum += $first; count++; share = $(NF - 2); unit = $NF; spread = $4 }
		$first == "<not supported>" { lacking++ }
		END { error = sum / 210000000 - 1; error = error < 0 ? -error : error; exit !('"$condition"') }'
}

lines 'error < 0.002 && share == 100 && spread + 0 < 0.05 && unit == "insn per cycle"' -r 2 -e instructions:u,cycles:u
lines 'error < 0.002 && count > 3' -I 200 -e instructions:u
lines 'error < 0.01' -a -e '{instructions:u,cycles:u}'
bin/perfloom stat -r 2 -M cpi --format csv programs/loops 2>&1 | awk -F, '
	{ print; mean[$1] = $2 }
	END { error = mean["cpi"] * mean["instructions"] / mean["cycles"] - 1; exit !(error * error < 1e-6) }'
# The emulated CPU counts neither branches nor caches.
lines 'sum > 210000000 && lacking > 0' -d

# More events than any PMU has counters.
many=instructions:u
for code in 01 02 03 04 05 06 07 09 0a 0b 10 12 13 14; do
	many=$many,r$code:u
done
lines 'error < 0.2 && share > 5 && share < 90' -a -e "$many"
