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

# Each thread has the CPU time that it has seen itself, with or without the agent.
for name in workers workers_static; do
	bin/perfloom stat -q -e $events -o /tmp/rows.db programs/$name 2 2 200 >/tmp/own
	bin/perfloom report /tmp/rows.db --by thread --format csv | tr , ' ' | awk '
		{ print }
		NR == FNR { own[$2] = $4; next }
		$2 in own { good += (e = $4 / own[$2] - 1) * e < 0.15 * 0.15 && $NF == "measured" }
		END { exit good != 6 }' /tmp/own -
done

# A job that moves to other CPUs is still sampled.
taskset 1 bin/perfloom record -q -e task-clock -o /tmp/roam.db programs/roamer 200
bin/perfloom report /tmp/roam.db --by function --format csv | awk -F, '
	NR == 1 { for (i = 1; i <= NF; i++) if ($i == "task-clock") column = i }
	$1 == "in_program" { print; good = $column > 0.8 * 800e6 }
	END { exit !good }'
