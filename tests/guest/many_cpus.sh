#!/bin/sh
# A machine with more CPUs than `stat` traces. PMU_GUEST_SMP sets their number. Only software events
# are checked, since each emulated CPU's counters also count the work of the others.
set -eu
[ "$(nproc)" -gt 16 ] || { echo "skipped: needs over 16 CPUs"; exit 77; }

# shellcheck disable=SC2016 # for the inner shell
count='sleep 0.1; ls -l /proc/$PPID/fd | grep -c perf_event'
events=task-clock,page-faults

# Neither stat, nor record of a job on one CPU, opens an event for each CPU.
[ "$(bin/perfloom stat -q -e $events sh -c "$count")" -lt 16 ]
[ "$(taskset 1 bin/perfloom record -q -e $events -o /tmp/one.db sh -c "$count")" -lt 16 ]

# check_rows COLUMN ROWS PATTERN PROGRAM...: so many threads whose name has the pattern agree within
# 15% with what they have seen themselves in that column.
check_rows() {
	column=$1 rows=$2 pattern=$3
	shift 3
	bin/perfloom stat -q -e $events -o /tmp/rows.db "$@" >/tmp/own
	bin/perfloom report /tmp/rows.db --by thread --format csv | tr , ' ' |
		awk -v column="$column" -v rows="$rows" -v pattern="$pattern" '
		{ print }
		NR == FNR { if ($3 ~ pattern) own[$2] = $column; next }
		$2 in own { good += (e = $column / own[$2] - 1) * e < 0.15 * 0.15 && $NF == "measured" }
		END { exit good != rows }' /tmp/own -
}

# Threads have their own counts, with or without the agent. CPU time is compared where no other
# thread is busy as one ends: the emulator runs its CPUs in turns of up to 0.1 s, and another's turn
# between a thread's last reading and its end would count as that thread's time.
# The emulator can also leave perfloom's CPU without a turn for as long as another is busy, so the
# threads rest until perfloom has met them.
for name in workers workers_static; do
	check_rows 5 4 worker- programs/$name 2 2 200 3
	check_rows 4 2 worker programs/$name 1 1 1000 3
done

# A job that moves to other CPUs is still sampled, and so is what it starts there. Here too each
# process sleeps until perfloom has met it, and the samples are few enough to wait in their ring.
taskset 1 bin/perfloom record -q -e task-clock -F 25 -o /tmp/roam.db \
	taskset fffffffe sh -c 'sleep 2; (sleep 2; exec programs/roamer 200 child); true'
bin/perfloom report /tmp/roam.db --by function --format csv | awk -F, '
	NR == 1 { for (i = 1; i <= NF; i++) if ($i == "task-clock") column = i }
	$1 == "in_program" { print; good = $column > 0.8 * 800e6 }
	END { exit !good }'
