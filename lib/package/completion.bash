# Bash completion for qdeck's tools.
#
# All that it knows comes from a tool's --help, which is printed from its table of options.

# _qdeck_offer WORD... adds those that start with the word at the cursor.
_qdeck_offer() {
	local word

	for word in "$@"; do
		[[ $word != "$current"* ]] || COMPREPLY+=("$word")
	done
}

_qdeck_offer_paths() {
	compopt -o filenames 2>/dev/null
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$current")
}

_qdeck_offer_queues() {
	local patterns=() name

	[[ $current != S* ]] || patterns=('S*')
	while read -r name _; do
		_qdeck_offer "$name"
	done < <(@QDEPTH@ "${qmgr[@]}" "${patterns[@]}" 2>/dev/null | tail -n +2)
}

_qdeck_offer_queue_managers() {
	local identity

	for identity in "${QDECK_HOME:-$HOME/.local/share/qdeck}"/*/qmgr; do
		identity=${identity%/qmgr}
		[[ ! -d $identity ]] || _qdeck_offer "${identity##*/}"
	done
	[[ $current != */* ]] || _qdeck_offer_paths -d
}

# _qdeck_offer_for PLACEHOLDER, as the help writes it: QUEUE, [FILE...], NAME|DIR, init.
_qdeck_offer_for() {
	case $1 in
	*QUEUE* | *INITQ* | FROM | TO) _qdeck_offer_queues ;;
	*'NAME|DIR'* | *QMGR*) _qdeck_offer_queue_managers ;;
	*FILE*) _qdeck_offer_paths -f ;;
	*DIR*) _qdeck_offer_paths -d ;;
	[[:lower:]]*) _qdeck_offer "$1" ;;
	esac
}

# Offers the words of a description that is only a list, such as "json (default), csv or xml".
_qdeck_offer_choices() {
	local list=${1// (default)/} choices

	[[ $list =~ ^([[:alnum:]:-]+,\ )*[[:alnum:]:-]+\ or\ [[:alnum:]:-]+$ ]] || return 0
	list=${list/ or /, }
	read -r -a choices <<<"${list//,/}"
	_qdeck_offer "${choices[@]%N}"
}

# Fills placeholders and descriptions, by option, and usages.
_qdeck_read_help() {
	local option='^ +((-[[:alnum:]]), )?(--[[:alnum:]-]+)( ([^ ]+))?( +(.*))?$' line name

	while IFS= read -r line; do
		if [[ $line == *' [OPTION...]'* ]]; then
			usages+=("${line#*' [OPTION...]'}")
		elif [[ $line =~ $option ]]; then
			for name in ${BASH_REMATCH[2]} "${BASH_REMATCH[3]}"; do
				placeholders[$name]=${BASH_REMATCH[5]}
				descriptions[$name]=${BASH_REMATCH[7]}
			done
		fi
	done < <("$1" --help 2>/dev/null)
}

# Offers the next operand of each usage that fits the operands so far.
_qdeck_offer_operand() {
	local usage words next=${#operands[@]}

	for usage in "${usages[@]}"; do
		usage=${usage%%" -"*}
		read -r -a words <<<"${usage%%" [-"*}"
		if ((${#words[@]} == 0)) ||
			[[ $next -gt 0 && ${words[0]} == [[:lower:]]* && ${words[0]} != "${operands[0]}" ]]; then
			continue
		fi
		if ((next < ${#words[@]})); then
			_qdeck_offer_for "${words[next]}"
		elif [[ ${words[-1]} == *...* ]]; then
			_qdeck_offer_for "${words[-1]}"
		fi
	done
}

_qdeck() {
	local -A placeholders=() descriptions=()
	local current=${COMP_WORDS[COMP_CWORD]} usages=() operands=() qmgr=() option='' word i

	COMPREPLY=()
	_qdeck_read_help "${COMP_WORDS[0]}"
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ -n $option ]]; then
			# Bash makes a word of the = in --name=value.
			[[ $word != = ]] || continue
			[[ $option != -m && $option != --qmgr ]] || qmgr=(-m "${word/#\~/$HOME}")
			option=
		elif [[ $word == -- ]]; then
			_qdeck_offer_paths "$( ((i + 1 == COMP_CWORD)) && echo -c || echo -f)"
			return
		elif [[ $word == -* ]]; then
			option=${placeholders[$word]:+$word}
		else
			operands+=("$word")
		fi
	done
	if [[ -n $option ]]; then
		current=${current#=}
		_qdeck_offer_for "${placeholders[$option]}"
		_qdeck_offer_choices "${descriptions[$option]}"
	elif [[ $current == -* ]]; then
		_qdeck_offer "${!placeholders[@]}"
	else
		_qdeck_offer_operand
	fi
}

complete -F _qdeck @COMMANDS@
