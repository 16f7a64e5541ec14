# shellcheck shell=bash
# Completion of kp for bash. kp reads the line itself; see cli/complete/complete.c.
_kp() {
	local program=${1/#\~\//$HOME/} lines line
	mapfile -t lines < <("$program" __complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
	COMPREPLY=()
	case ${lines[0]-} in
	files) compopt -o default ;;
	folders) compopt -o dirnames ;;
	commands) mapfile -t COMPREPLY < <(compgen -c -- "$2") && compopt -o default ;;
	partial) compopt -o nospace ;;
	esac
	for line in "${lines[@]:1}"; do COMPREPLY+=("$2${line%%$'\t'*}"); done
	# Readline closes an open quote after a lone match, but a probe goes on after a name.
	line=${COMP_LINE:0:COMP_POINT}
	if [[ ${lines[0]-} == partial && ${#COMPREPLY[@]} == 1 && ${line%"$2"} == *[\'\"] ]]; then
		COMPREPLY+=("${COMPREPLY[0]} ")
	fi
}
complete -F _kp kp
