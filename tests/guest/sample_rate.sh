#!/bin/sh
# A frequency above the kernel's limit is lowered to it. This changes the limit, so it is for the guest alone.
set -eu
[ -n "${PERFLOOM_TEST_NEED_PMU-}" ] || exit 77

limit=/proc/sys/kernel/perf_event_max_sample_rate
before=$(cat $limit)
trap 'echo "$before" >$limit' EXIT
echo 250 >$limit
bin/perfloom record -q -e cycles -F 1000 -o /tmp/rate.db -- programs/unwind chain 100
bin/perfloom report /tmp/rate.db | grep 'There are 250 samples a second'
