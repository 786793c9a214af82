#!/bin/sh
# The kernel's limit on the rate of samples. This changes the limit, so it is for the guest alone.
set -eu
[ -n "${PERFLOOM_TEST_NEED_PMU-}" ] || exit 77

limit=/proc/sys/kernel/perf_event_max_sample_rate

# A higher frequency is lowered to it.
echo 250 >$limit
bin/perfloom record -q -e cycles -F 1000 -o /tmp/rate.db -- programs/unwind chain 100
bin/perfloom report /tmp/rate.db | grep 'There are 250 samples a second'

# `stat` takes no samples, so the limit leaves its counts whole.
bin/perfloom stat -q -e instructions:u -o /tmp/rate.db programs/loops
bin/perfloom report /tmp/rate.db --by event --format csv | grep '^instructions:u,.*,measured'
