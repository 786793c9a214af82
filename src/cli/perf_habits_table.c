/*
 * perf's verbs and flags, with what to do here instead. It has all those of perf 6.3, and some
 * later ones. A flag that both have is listed only if it means something else there.
 */
#include <stddef.h>

#include "cli/perf_habits.h"

#define USE(advice) "has an equivalent here: " advice
#define NEEDLESS(reason) "is not needed here, so leave it out: " reason
#define NONE "has no equivalent here"
#define NONE_BUT(advice) NONE "; " advice

#define READERS "report annotate diff top"
#define ALL "stat record list " READERS

/* clang-format off */
const struct pl_perf_habit pl_perf_habits[] = {
	/* Verbs, and the flags that go in front of one. */
	{ "", "script data", USE("'perfloom export' writes folded stacks, pprof and traces, and a profile is an SQLite file") },
	{ "", "timechart", USE("'perfloom record --timeline', then 'perfloom export -o FILE.html'") },
	{ "", "evlist", USE("'perfloom report --by event'") },
	{ "", "buildid-list", NONE_BUT("'perfloom report --by module' lists the modules, and the profile's table 'module' has their build ids") },
	{ "", "archive buildid-cache inject", NEEDLESS("a profile holds its names and lines, and can be read on any machine") },
	{ "", "sched lock kwork", NONE_BUT("'perfloom record', then 'perfloom report --by activity' or '--time wait', shows where and why threads wait") },
	{ "", "trace ftrace", NONE_BUT("'perfloom report --by activity' shows the time in each system call, and 'perfloom stat -e' counts tracepoints") },
	{ "", "probe", NONE_BUT("'perfloom stat -e GROUP:NAME' counts a probe that perf has added") },
	{ "", "mem c2c", NONE_BUT("'perfloom stat -d' counts cache misses, and 'perfloom record -e cache-misses' finds their functions") },
	{ "", "test check -vv", USE("'perfloom doctor' shows what works on this machine") },
	{ "", "-v", USE("'perfloom --version'") },
	{ "", "--list-cmds --list-opts", USE("'perfloom --help'") },
	{ "", "--no-pager", NEEDLESS("there is no pager") },
	{ "", "-p --paginate", NONE_BUT("pipe the output into less") },
	{ "", "config", NONE_BUT("perfloom has no file of settings") },
	{ "", "bench daemon iostat kallsyms kmem kvm --exec-path --html-path --debugfs-dir --buildid-dir --debug --debug-file", NONE },

	/* stat */
	{ "stat", "record", USE("'perfloom stat -o FILE.db'") },
	{ "stat", "report", USE("'perfloom report FILE.db'") },
	{ "stat", "-g --group", USE("put the events in braces, as in -e '{cycles,instructions}'. For call stacks, use 'perfloom record'") },
	{ "stat", "-j --json-output", USE("'--format json', which has other keys") },
	{ "stat", "--per-thread", USE("'--by thread'") },
	{ "stat", "-A --no-aggr --per-core --per-die --per-socket --per-node --per-cache --per-cluster --percore-show-thread", NONE_BUT("-C counts the CPUs that you name, as one total") },
	{ "stat", "-B --big-num", NEEDLESS("tables always group digits, and -x and --format never do") },
	{ "stat", "-n --null", NONE_BUT("'-e task-clock' counts the least") },
	{ "stat", "-S --sync --pre --post", NONE_BUT("run that command from your shell") },
	{ "stat", "--log-fd", USE("redirect stderr, or use '-x SEP -o /dev/fd/N'") },
	{ "stat", "--timeout --interval-count", USE("'-- timeout SECONDS PROGRAM', or with -p, -a or -C '-- sleep SECONDS'") },
	{ "stat", "--interval-clear", NONE_BUT("'perfloom top' redraws the screen") },
	{ "stat", "--summary --no-csv-summary", NONE_BUT("a table of -I always ends with the summary, and the lines of -x add up to the totals") },
	{ "stat", "--table", NONE_BUT("-r shows the least and the greatest of its runs") },
	{ "stat", "--topdown --td-level", USE("'-M topdown', for level 1") },
	{ "stat", "--metric-only --metric-no-group --metric-no-merge --metric-no-threshold", NONE_BUT("-M shows metrics beside their events") },
	{ "stat", "--scale", NONE_BUT("a count that has shared its counter is always scaled, and marked so") },
	{ "stat", "--no-merge --hybrid-merge --cputype --pmu-filter", NONE_BUT("an event is summed over all PMUs, unless it names one, as cpu_core/cycles/ does") },
	{ "stat", "-T --transaction --smi-cost --iostat -b --bpf-prog --bpf-counters --bpf-attr-map --record-tpebs --tpebs-mode", NONE },

	/* stat, record and top */
	{ "stat record top", "-t --tid", USE("-p attaches to the thread's process, and 'perfloom report' takes '--by thread' and --tid") },
	{ "stat record top", "-i --no-inherit", NONE_BUT("children are always followed, and 'perfloom report --by process' keeps them apart") },
	{ "stat record", "--all-user --all-kernel", USE("end each event with :u or :k") },
	{ "stat record", "-D --delay --control", NONE_BUT("mark the part that matters as a region, or use 'perfloom record' and then 'perfloom report --from TIME'") },
	{ "stat record top", "-G --cgroup --for-each-cgroup --all-cgroups -u --uid", NONE_BUT("-p takes a list of processes, such as pgrep prints") },
	{ "stat record top", "--pfm-events", USE("-e of 'perfloom stat' and 'perfloom record' takes libpfm4's names") },
	{ "stat record", "--filter", NONE },

	/* record and top */
	{ "record top", "-a --all-cpus -C --cpu", NONE_BUT("samples are of a program or of -p, and 'perfloom stat -a' counts whole CPUs") },
	{ "record", "--group", USE("put the events in braces, as in -e '{cycles,instructions}'") },
	{ "record", "-n --no-samples", USE("'perfloom stat -o FILE.db'") },
	{ "record", "-s --stat --per-thread", NEEDLESS("each thread always has its own counts and samples") },
	{ "record", "--off-cpu --off-cpu-thresh --switch-events", NEEDLESS("waits are always recorded, and 'perfloom report --time wait' shows them") },
	{ "record", "-T --timestamp --timestamp-boundary -P --period -k --clockid --running-time --sample-identifier", NEEDLESS("samples always have their time and their weight") },
	{ "record", "-B --no-buildid -N --no-buildid-cache --buildid-all --buildid-mmap", NEEDLESS("names are found during the run, and no cache is kept") },
	{ "record", "--user-callchains --kernel-callchains", NEEDLESS("a stack has the user's frames, and the kernel's where you may see them") },
	{ "record", "--timestamp-filename", USE("-o takes %p, %h and %r, for the pid, host and rank") },
	{ "record", "--switch-output --switch-output-event --switch-max-files", NONE_BUT("the profile is saved as the run goes on, and can be read at any time") },
	{ "record", "-z --compression-level --max-size", NEEDLESS("equal stacks are stored once, so a profile stays small") },
	{ "record", "--debuginfod", NONE_BUT("PERFLOOM_DEBUG_DIR names a folder of debug files") },
	{ "record top", "-m --mmap-pages --mmap-flush --no-buffering --aio --affinity --threads -r --realtime", NEEDLESS("perfloom sizes and empties its buffers by itself") },
	{ "record top", "--synth --tail-synthesize --num-thread-synthesize --proc-map-timeout --namespaces --no-bpf-event", NEEDLESS("perfloom finds the mappings and namespaces of a process by itself") },
	{ "record top", "-b --branch-any -j --branch-filter --overwrite", NONE },
	{ "record", "-d --data --phys-data --data-page-size --code-page-size --sample-mem-info -W --weight -I --intr-regs --user-regs -R --raw-samples --sample-cpu --transaction", NONE_BUT("a sample has a thread, a time, a stack and a region") },
	{ "record", "-S --snapshot --aux-sample --kcore --clang-path --clang-opt --dry-run --exclude-perf --strict-freq --setup-filter --latency", NONE },

	/* top */
	{ "top", "-e --event -c -F --freq", NONE_BUT("top samples CPU time, and 'perfloom record' takes -e, -c and -F") },
	{ "top", "--count", "is a period, and ours is a number of pictures" },
	{ "top", "-n", "shows numbers of samples, and ours is a number of pictures" },
	{ "top", "-E --entries -f --count-filter", NONE_BUT("top shows as many functions as fit the terminal") },
	{ "top", "-z --zero", NEEDLESS("top always shows the last five seconds") },
	{ "top", "--sym-annotate", USE("'perfloom record', then 'perfloom annotate FUNCTION'") },
	{ "top", "-g --call-graph --children -s --sort --fields --hierarchy -H --ignore-callees --comms --dsos --symbols", NONE_BUT("'perfloom record' and 'perfloom report' have callers and other views, and 'perfloom stacks' shows live stacks") },
	{ "top", "-D --dump-symtab -K --hide_kernel_symbols -U --hide_user_symbols", NONE },

	/* annotate */
	{ "annotate", "-i --input", USE("name the profile before the function") },
	{ "annotate", "-s --symbol", USE("name the function last") },
	{ "annotate", "-d --dsos", USE("'--in MODULE'") },
	{ "annotate", "--source", "takes no value, and ours names a folder; the source is always shown" },
	{ "annotate", "-l --print-line -P --full-paths", NEEDLESS("the source is always shown, with its path and the numbers of its lines") },
	{ "annotate", "--prefix --prefix-strip", USE("'--source FOLDER'") },
	{ "annotate", "--skip-missing --data-type --type-stat --insn-stat --code-with-type", NONE },

	/* diff */
	{ "diff", "-s --sort", USE("'--by function', line, module, process or thread") },
	{ "diff", "-c --compute --order -p --period -F --formula", NONE_BUT("each row has both figures, their difference and its percentage, and the largest changes come first") },
	{ "diff", "-b --baseline-only -C --comms -d --dsos -S --symbols --pid --tid", NONE_BUT("'--format csv' gives all rows, for you to filter") },
	{ "diff", "--cycles-hist --stream", NONE },

	/* report */
	{ "report", "-g --call-graph -G --inverted -H --hierarchy", USE("'--callers FUNCTION' and '--callees FUNCTION', or 'perfloom export -o FILE.html' for a flame graph") },
	{ "report", "--children", NEEDLESS("a function has both its own cost and that with its callees, and --sort takes either column") },
	{ "report", "-s", USE("'--by function', line, module, process or thread, and '--sort COLUMN'") },
	{ "report", "-T --threads", USE("'--by thread', or '--per thread' for functions") },
	{ "report", "-c --comms", USE("'--pid PID', or '--per process'") },
	{ "report", "-d --dsos", NONE_BUT("'--by module' sums up each module") },
	{ "report", "-S --symbols --symbol-filter -p --parent -x --exclude-other --ignore-callees", USE("'--callers FUNCTION' and '--callees FUNCTION'") },
	{ "report", "--percent-limit", USE("'--limit N'") },
	{ "report", "-F --fields", USE("'--format csv' has all columns") },
	{ "report", "-I --show-info --header --header-only --stats", USE("'--by event --format json' describes the run") },
	{ "report", "--tasks", USE("'--by process' and '--by thread'") },
	{ "report", "--mmaps", USE("'--by module'") },
	{ "report", "--inline", NEEDLESS("inlined functions are always shown") },
	{ "report", "--full-source-path --ns", USE("'--format csv' has whole paths and nanoseconds") },
	{ "report", "--show-cpu-utilization --showcpuutilization", USE("'--by activity'") },
	{ "report", "--time-quantum", USE("'--from TIME' and '--to TIME'") },
	{ "report", "--pid --tid", "takes a list, and ours one number" },
	{ "report", "-b --branch-stack --branch-history --total-cycles --mem-mode -U --hide-unresolved --disable-order --pretty --samples --show-ref-call-graph --socket-filter --latency --parallelism", NONE },

	/* All that read samples */
	{ "report diff", "--time", "is a span, which is '--from TIME --to TIME' here" },
	{ "report diff", "-t --field-separator", USE("'--format csv'") },
	{ READERS, "--stdio --stdio2", NEEDLESS("the output is always plain text") },
	{ READERS, "--tui --gtk", NONE_BUT("'perfloom export -o FILE.html' writes a page to explore") },
	{ READERS, "--stdio-color", NONE_BUT("colour appears on a terminal, unless NO_COLOR is set") },
	{ READERS, "-n --show-nr-samples --show-total-period", NEEDLESS("'perfloom report --by function --format csv' has each function's samples and their weight") },
	{ READERS, "-f --force", NEEDLESS("a profile is read whoever owns it") },
	{ READERS, "-D --dump-raw-trace --raw-trace", NONE_BUT("a profile is an SQLite file, which 'sqlite3 FILE .dump' prints") },
	{ READERS, "--demangle --demangle-kernel", NONE_BUT("names are always demangled") },
	{ READERS, "--source --asm-raw -M --disassembler-style --objdump --addr2line --prefix --prefix-strip", NONE_BUT("'perfloom annotate FUNCTION' shows source lines, and no instructions") },
	{ READERS, "--max-stack --stitch-lbr", NEEDLESS("stacks are whole") },
	{ READERS, "--symfs", NONE_BUT("names are found during the run, with PERFLOOM_DEBUG_DIR for debug files") },
	{ "record " READERS, "-k --vmlinux --ignore-vmlinux --kallsyms -m --modules", NONE_BUT("the kernel's names come from /proc/kallsyms, during the run") },
	{ READERS, "-C --cpu", NONE_BUT("a sample knows its thread, and not its CPU") },
	{ READERS, "--group --group-sort-idx --skip-empty --itrace --percent-limit --percent-type --percentage -w --column-widths --switch-on --switch-off --show-on-off-events", NONE },
	{ READERS, "-q --quiet", NONE_BUT("with '--format csv', stdout has only the rows") },

	/* list */
	{ "list", "-d --desc -v --long-desc", NEEDLESS("each event comes with its description") },
	{ "list", "-j --json", USE("'--format json'") },
	{ "list", "--raw-dump", USE("'--format csv'") },
	{ "list", "-o --output", USE("redirect stdout") },
	{ "list", "--cputype --unit", USE("'perfloom list WORD' shows the events with the word in their name") },
	{ "list", "--debug --deprecated --details", NONE },

	{ ALL, "-v --verbose", NONE_BUT("an error names its cause, and 'perfloom doctor' shows what this machine allows") },
	{ NULL },
};
/* clang-format on */
