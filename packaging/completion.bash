# shellcheck shell=bash
# Completion for stacktap and stacktap-agent. Verbs and options come from their --help.

_stacktap_choices() {
	local program=${COMP_WORDS[0]/#\~/$HOME} word=$1 previous=$2 verb=()

	if [[ $program != *-agent ]]; then
		if ((COMP_CWORD == 1)); then
			echo --help --version
			"$program" --help | sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\) .*/\1/p'
			return
		fi
		verb=("${COMP_WORDS[1]}")
	fi
	case $previous in
	-p | --pid) (cd /proc && echo [0-9]*) ;;
	-f | --format) echo html svg pprof callgrind folded firefox speedscope dot stk ;;
	--metric) echo samples cpu wait wall time calls task_wait crashes ;;
	--group-by) echo none process thread label:{host,unit,container,state} ;;
	--where | --by) echo host= unit= container= state= ;;
	: | label) [[ ${COMP_LINE:0:COMP_POINT} != *label:"$word" ]] || echo host unit container state ;;
	--trigger) echo cpu= rss= stall= crash ;;
	--sort) echo self total ;;
	*) [[ $word != -* ]] || "$program" "${verb[@]}" --help |
		sed -n 's/^  \(\(-.\), \)\?\(--[a-z-]*\).*/\2 \3/p' ;;
	esac
}

_stacktap() {
	local index
	COMPREPLY=()
	for ((index = 1; index < COMP_CWORD; index++)); do
		if [[ ${COMP_WORDS[index]} == -- ]]; then
			((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$2")
			return
		fi
	done
	mapfile -t COMPREPLY < <(compgen -W "$(_stacktap_choices "$2" "$3" 2>/dev/null)" -- "$2")
	[[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null
}

# Where there is no choice, file names are offered.
complete -o default -F _stacktap stacktap stacktap-agent
