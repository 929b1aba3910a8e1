#compdef memtrack memtrack-symbolize
# Commands, options and choices are read from --help.

local line value action command=symbolize MATCH MBEGIN MEND
local -a program=(${(Q)words[1]/#\~\//$HOME/}) specs valued subcommands match mbegin mend

if [[ $service == memtrack ]]; then
    if [[ $CURRENT == 2 && $PREFIX == -* ]]; then
        command=
    elif [[ $CURRENT == 2 || $words[2] == help ]]; then
        for line in ${(f)"$($program --help | sed -n '/^Commands:/,/^$/p')"}; do
            [[ $line =~ '^  ([a-z]+) +(.*)' ]] && subcommands+=("$match[1]:$match[2]")
        done
        _describe command subcommands
        return
    else
        command=$words[2]
        program+=($command)
        shift words
        (( CURRENT-- ))
    fi
fi

for line in ${(f)"$($program --help 2>/dev/null)"}; do
    [[ $line =~ '^  ((-.), )?(--[a-z0-9-]+)=?([^ ]*) +(.*)' ]] || continue
    local short=$match[2] long=$match[3] meaning="[${match[5]//(#m)[][:]/\\$MATCH}]"
    value=$match[4]
    [[ -n $value ]] && valued+=($short $long)
    case $value in
        PROFILE|DIR) action='_files -/' ;;
        FILE*) action=_files ;;
        [a-z0-9]*\|*) action="(${value//\|/ })" ;;
        *) action=' ' ;;
    esac
    specs+=("*$long${value:+=}$meaning${value:+:$value:$action}")
    [[ -n $short ]] && specs+=("$short$meaning${value:+:$value:$action}")
done

case $command in
    run|bench)
        # The command to record starts after `--`, or at the first word that is no option and no value.
        local -i start=2
        while [[ $words[start] == -* ]] && (( start < CURRENT )); do
            line=$words[start]
            (( start++ ))
            [[ $line == -- ]] && break
            (( $valued[(Ie)$line] )) && (( start++ ))
        done
        if (( start > CURRENT )) || [[ $start == $CURRENT && $PREFIX == -* ]]; then
            _arguments $specs
        else
            shift $(( start - 1 )) words
            (( CURRENT -= start - 1 ))
            _normal
        fi
        ;;
    compare) _arguments -S $specs '1:base:_files' '2::head:_files' ;;
    '') _arguments $specs ;;
    *) _arguments -S $specs '1:profile:_files -/' ;;
esac
