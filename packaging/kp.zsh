#compdef kp
# Completion of kp for zsh. kp reads the line itself; see cli/complete/complete.c.
local -a lines matches shown options
local line
lines=("${(@f)$(${(Q)words[1]/#\~\//$HOME/} __complete \
	"${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
case $lines[1] in
files) compset -P '--[^=]#='; _files; return ;;
folders) compset -P '--[^=]#='; _files -/; return ;;
commands) _command_names -e || _files; return ;;
partial) options=(-S '') ;;
esac
for line in "${(@)lines[2,-1]}"; do
	matches+=("$PREFIX${line%%$'\t'*}")
	[[ $line != *$'\t'* ]] || shown+=("${(r:24:)matches[-1]} ${line#*$'\t'}")
done
(( $#shown == $#matches )) && options+=(-l -d shown)
compadd -Q "$options[@]" -a matches
