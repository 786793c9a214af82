# shellcheck shell=bash
# Completion for perfloom. Commands and options come from --help, so they match the installed release.

_perfloom_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_perfloom_files() {
	compopt -o filenames 2>/dev/null
	_perfloom_offer -f
}

_perfloom_pids() {
	local pids=(/proc/[0-9]*)

	_perfloom_offer -W "${pids[*]##*/}"
}

# The last of a list with commas. $1 is "==" for metrics, and "!=" for events.
_perfloom_events() {
	local before=${current%"${current##*,}"} current=${current##*,} exact=()

	# The commands that read a profile choose among the events of --exact.
	[[ " ${COMP_WORDS[*]} " != *" --exact "* && ! $command =~ ^(report|annotate|export|diff)$ ]] || exact=(--exact)
	_perfloom_offer -P "$before" -W "$("$perfloom" list "${exact[@]}" --format csv 2>/dev/null |
		awk -F, "NR > 1 && \$2 $1 \"metric\" { print \$1 }")"
}

# Fails if the option takes no value.
_perfloom_value() {
	case $command:$1 in
	diff:--by) _perfloom_offer -W "event process thread region function line kernel device idle module activity" ;;
	*:--by) _perfloom_offer -W "event metric process thread region span kernel dispatch copy device idle function line module activity" ;;
	*:--per) _perfloom_offer -W "run rank process thread" ;;
	export:--format) _perfloom_offer -W "html pprof trace folded" ;;
	diff:--format) _perfloom_offer -W "table csv json markdown html" ;;
	stacks:--format) _perfloom_offer -W "text json" ;;
	*:--time) _perfloom_offer -W "cpu wait wall gpu" ;;
	*:--format) _perfloom_offer -W "table csv json" ;;
	*:--sampler) _perfloom_offer -W "auto kernel signal" ;;
	record:--call-graph) _perfloom_offer -W "dwarf fp lbr" ;;
	record:-F | record:--freq) [[ -z $current ]] || _perfloom_offer -W max ;;
	rocprof:-u | *:--summary-units) _perfloom_offer -W "nsec usec msec sec" ;;
	*:--collection-period-unit) _perfloom_offer -W "nsec usec msec sec min hour" ;;
	*:--log-level) _perfloom_offer -W "fatal error warning info trace env config" ;;
	rocprof:-A | *:--agent-index) _perfloom_offer -W "absolute relative type-relative" ;;
	stat:-d | rocprof:-M) return 1 ;;
	*:-f | *:--output-format) _perfloom_offer -W csv ;;
	stat:-p | stat:--pid | record:-p | record:--pid | top:-p | top:--pid) _perfloom_pids ;;
	*:-e | *:--event) _perfloom_events "!=" ;;
	*:-M | *:--metrics) _perfloom_events "==" ;;
	top:-d) ;;
	diff:--vs | *:--source | *:-[oid] | *:--output | *:--input | *:--output-directory) _perfloom_files ;;
	*) [[ $help =~ [[:space:]]$1(,\ --[a-z-]+)?\ [A-Z] ]] ;;
	esac
}

# The program to measure, which is word $1, and its arguments.
_perfloom_program() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif ((COMP_CWORD == $1)); then
		compopt -o filenames 2>/dev/null
		_perfloom_offer -c
	else
		_perfloom_files
	fi
}

_perfloom() {
	local perfloom=${1/#\~/$HOME} current=$2 previous=$3 command=${COMP_WORDS[1]} help i

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_perfloom_offer -W "--help --version $("$perfloom" --help 2>/dev/null | sed -n 's/^  \([a-z]*\)  .*/\1/p')"
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- && $command =~ ^(stat|record|rocprof|top)$ ]]; then
			_perfloom_program $((i + 1))
			return
		fi
	done

	# Bash splits --by=thread into three words.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	help=$("$perfloom" "$command" --help 2>/dev/null)
	[[ $previous =~ ^-[a-zA-Z-]+$ ]] && _perfloom_value "$previous" && return
	case $command:$current in
	*:-*) _perfloom_offer -W "--help $(sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p' <<<"$help")" ;;
	stacks:*) _perfloom_pids ;;
	list:* | doctor:*) ;;
	*) _perfloom_files ;;
	esac
}

complete -F _perfloom perfloom
