# Completes memtrack and memtrack-symbolize. Commands, options and choices are read from --help.
# shellcheck shell=bash

_memtrack_offer() { mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen "$@"); }

_memtrack_offer_paths() {
    compopt -o filenames
    _memtrack_offer "$1" -- "$2"
}

# Prints a line for each spelling of each option: the option, and the name of its value if it takes one.
_memtrack_options() {
    "$@" --help 2>/dev/null | sed -nE \
        -e 's/^  (-.), (--[a-z0-9-]+)=?([^ ]*).*/\1 \3\n\2 \3/p' -e 's/^  (--[a-z0-9-]+)=?([^ ]*).*/\1 \2/p'
}

_memtrack_offer_value() {
    case $1 in
    PROFILE | DIR) _memtrack_offer_paths -d "$2" ;;
    FILE*) _memtrack_offer_paths -f "$2" ;;
    [a-z0-9]*\|*) _memtrack_offer -W "${1//|/ }" -- "$2" ;;
    esac
}

# The command to record starts at word $1.
_memtrack_offer_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif [ "$1" = "$COMP_CWORD" ]; then
        _memtrack_offer -c -- "$2"
    else
        _memtrack_offer_paths -f "$2"
    fi
}

_memtrack() {
    local current=$2 program=("${1/#\~\//$HOME/}") command=symbolize i=1 option value word
    local -A values=()
    COMPREPLY=()
    if [[ $1 != *-symbolize ]]; then
        command=${COMP_WORDS[1]} i=2
        if [[ $COMP_CWORD == 1 && $current == -* ]]; then
            command='' i=1
        elif [[ $COMP_CWORD == 1 || $command == help ]]; then
            _memtrack_offer -W "$("${program[@]}" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')" -- "$current"
            return
        fi
        program+=(${command:+"$command"})
    fi
    while read -r option value; do values[$option]=$value; done < <(_memtrack_options "${program[@]}")

    # Bash makes three words of --option=value.
    value=
    for (( ; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [ -n "$value" ]; then
            [ "$word" = = ] || value=
        elif [[ $word == -* && $word != -- ]]; then
            value=${values[$word]:-}
        elif [[ $command == run || $command == bench ]]; then
            if [ "$word" = -- ]; then ((i++)); fi
            _memtrack_offer_command "$i" "$current"
            return
        fi
    done

    if [ -n "$value" ]; then
        _memtrack_offer_value "$value" "${current#=}"
    elif [[ $current == -* ]]; then
        _memtrack_offer -W "${!values[*]}" -- "$current"
    else
        case $command in
        run | bench) _memtrack_offer_command "$COMP_CWORD" "$current" ;;
        compare) _memtrack_offer_paths -f "$current" ;;
        *) _memtrack_offer_paths -d "$current" ;;
        esac
    fi
}

complete -F _memtrack memtrack memtrack-symbolize
