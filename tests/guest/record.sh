#!/bin/sh
# `perfloom record` on known call chains with signed return addresses. It runs in a build folder.
set -eu

profile=$(mktemp)
trap 'rm -f "$profile"' EXIT

# expect OPTIONS PROGRAM SCENE PATTERN: a quarter of the samples are whole stacks that end so.
expect() {
	echo "$*"
	# shellcheck disable=SC2086 # the options are several words
	bin/perfloom record $1 -o "$profile" -- "programs/$2" "$3" 200 >/dev/null 2>&1
	bin/perfloom export "$profile" --format folded -o - | awk -v pattern="$4 [0-9]+\$" '
		{ all += $NF; lines = lines $0 "\n" }
		$0 ~ pattern && !/\[cut\]/ { good += $NF }
		END { if (4 * good <= all) { printf "%s", lines; exit 1 } }'
}

chain='_start;.*;main;chain;realigned;work;repeat;leaf'
for sampler in kernel signal; do
	options="--sampler $sampler -F 250"
	expect "$options" unwind chain "$chain"
	expect "$options" unwind signalled 'main;signalled;raise;.*;handler;work;repeat;leaf'
	expect "$options" unwind family 'thread_main;work;repeat;leaf'
	expect "$options" unwind vdso 'read_clock;clock_ns;clock_gettime;[^;]*'
	expect "$options" unwind no_rules 'main;no_rules;repeat;bare'
	expect "$options" unwind plt 'main;plt;repeat;call_libc;pthread_testcancel(@plt)?'
	expect "$options" unwind jit 'main;jit;JS:.hot loop.js:1;work;repeat;leaf'
	expect "$options" hard_stacks assembly 'main;assembly;repeat;drive;(kernel|misruled)'
	expect "$options" hard_stacks trampoline 'main;through_trampoline;.jit.;work;repeat;leaf'
	expect "$options" hard_stacks phases 'phases;(left;large;left|right;large;right)_work;repeat;[a-z]*_leaf'
	expect "$options" hard_stacks_framed turns 'take_turns;(left;large;left|right;large;right)_leaf'
	expect "$options" hard_stacks fiber 'fiber_body;work;repeat;leaf'
done
expect '-F 250' unwind_static chain "$chain"
expect '-F 250' unwind_debug_frame chain "$chain"
if bin/perfloom list --format csv | grep -q '^cycles,hardware'; then
	expect '-e cycles -F 250' unwind chain "$chain"
fi
