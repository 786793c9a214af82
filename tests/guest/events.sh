#!/bin/sh
# Groups, the PMU's events in sysfs, precision and IPC, against loops of known length.
set -eu

pmu=$(bin/perfloom list --format csv /inst_retired/ | sed -n '2s,/.*,,p')
[ -n "$pmu" ] || { echo "skipped: this machine has no Arm PMU"; exit 77; }

# The loops add up to 210 million instructions, and the members of a group count the very same.
bin/perfloom stat -e "{$pmu/inst_retired/,$pmu/event=0x8,long=0,name=mine/,instructions}:u" \
	--by event --format csv programs/loops 2>&1 | awk -F, '
	{ print }
	NR == 2 { first = $2 }
	NR > 1 { good += $2 == first && $2 >= 210000000 && $2 < 210400000 && $NF ~ /^measured/ }
	END { exit good != 3 }'

# Two groups take turns. The members of each still agree, since they run at the same time.
bin/perfloom stat -e '{instructions,inst_retired,r1,r2,r3}:u,{instructions,r8,r4,r5,r6}:u' \
	--by event --format csv programs/loops 2>&1 | awk -F, '
	{ print; total[$1] = $2; scaled += $NF ~ /^scaled/ }
	END { exit !(scaled == 10 && total["instructions:u"] == total["inst_retired:u"] &&
		total["instructions:u#2"] == total["r8:u"] && total["r8:u"] > 100000000) }'

bin/perfloom stat -e '{r1,r2,r3,r4,r5,r6,r7,r9,ra}' true 2>&1 | grep 'too few counters'

bin/perfloom record -q -o /tmp/precise.db -e instructions:uP -c 1000000 programs/loops
bin/perfloom report /tmp/precise.db --by function --format csv | grep '^run,'

# The emulator takes a fixed power of two of cycles for each instruction.
check_ipc() {
	awk -F, '
	{ print }
	NR == 1 { for (i = 1; i <= NF; i++) if ($i == "ipc" || $i == "value") column = i }
	NR > 1 {
		for (power = 1; power < 1024 && $column * power < 0.7; power *= 2) continue
		good += $column * power > 0.98 && $column * power < 1.02
	}
	END { exit NR < 2 || good != NR - 1 }'
}

bin/perfloom stat -a -M ipc --format csv programs/loops 2>&1 | check_ipc
bin/perfloom stat -o /tmp/ipc.db -M ipc programs/marks tree
bin/perfloom report /tmp/ipc.db --by metric --format csv 2>/dev/null | check_ipc
bin/perfloom report /tmp/ipc.db --by region --format csv 2>/dev/null | check_ipc

if mount -t tracefs nodev /sys/kernel/tracing; then
	bin/perfloom stat -e '{instructions,sched:sched_process_fork}' --by event --format csv programs/loops 2>&1 |
		grep '^sched:sched_process_fork,7,'
fi
