# Bash completion for inferprof. It needs bash 4, and nothing from the bash-completion package.
# shellcheck shell=bash

# Sets the caller's commands, types and shapes; then, if $1 is a command, its options and operands.
_inferprof_tables() {
# @TABLES@
}

# Sets the caller's words, up to the cursor. Bash splits at = and : too, which is undone here.
_inferprof_words() {
    local rest=${COMP_LINE:0:COMP_POINT} piece trimmed i
    for ((i = 0; i <= COMP_CWORD; i++)); do
        trimmed=${rest#"${rest%%[![:space:]]*}"}
        piece=${COMP_WORDS[i]-}
        ((i < COMP_CWORD)) || piece=$trimmed
        if ((i > 0)) && [[ $trimmed == "$rest" ]]; then
            words[${#words[@]} - 1]+=$piece
        else
            words+=("$piece")
        fi
        rest=${trimmed:${#piece}}
    done
}

# Offers those of the words in $1 that start with $2, less what bash takes for an earlier word.
_inferprof_choose() {
    local earlier=
    [[ $2 == *:* && $COMP_WORDBREAKS == *:* ]] && earlier=${2%:*}:
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
    COMPREPLY=("${COMPREPLY[@]#"$earlier"}")
}

# Completes $2 as the kind of value in $1. Files are left to readline, which quotes their names.
_inferprof_value() {
    local shape type names=
    case $1,$2 in
    '<model>',synth:*)
        for shape in $shapes; do
            for type in $types; do names+=" synth:$shape:$type"; done
        done
        _inferprof_choose "$names" "$2"
        ;;
    '<file>',* | '<model>',* | '<command>',*/*) compopt -o default ;;
    '<command>',*) mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
    '<shape>',*) _inferprof_choose "$shapes" "$2" ;;
    *) _inferprof_choose "$1" "$2" ;;
    esac
}

# Completes $2 as the next word of a command's name, which so far is $1.
_inferprof_command() {
    local name names=
    for name in "${commands[@]}"; do
        [[ $name == "$1"* ]] || continue
        name=${name#"$1"}
        names+=" ${name%% *}"
    done
    [[ $1 ]] || names+=' help --help --version'
    _inferprof_choose "$names" "$2"
}

# Completes the last of the caller's words. The command's own start at $1.
_inferprof_arguments() {
    local last=$((${#words[@]} - 1)) options_ended='' word i
    for ((i = $1; i < last; i++)); do
        word=${words[i]}
        if [[ $operands == '<command>' && ($options_ended || $word != -*) ]]; then
            compopt -o default # the rest belongs to that program
            return
        elif [[ $word == -- ]]; then
            options_ended=yes
        elif [[ $word == -* && ${options[$word]-<flag>} != '<flag>' ]] && ((++i == last)); then
            _inferprof_value "${options[$word]}" "${words[last]}"
            return
        fi
    done
    word=${words[last]}
    if [[ $options_ended || ($word != -* && $operands) ]]; then
        _inferprof_value "$operands" "$word"
    elif [[ $word == -*=* ]]; then
        _inferprof_value "${options[${word%%=*}]-}" "${word#*=}"
    else
        _inferprof_choose "${!options[*]} --help" "$word"
    fi
}

_inferprof() {
    local IFS=$' \t\n' operands types shapes
    local -a words=() commands=()
    local -A options=()
    COMPREPLY=()
    _inferprof_words
    [[ ${#words[@]} -gt 2 && ${words[1]} == help ]] && words=("${words[@]:1}")
    _inferprof_tables ''
    if ((${#words[@]} == 2)); then
        _inferprof_command '' "${words[1]}"
    elif _inferprof_tables "${words[1]}"; then
        _inferprof_arguments 2
    elif ((${#words[@]} == 3)); then
        _inferprof_command "${words[1]} " "${words[2]}"
    elif _inferprof_tables "${words[1]} ${words[2]}"; then
        _inferprof_arguments 3
    fi
    return 0
}

complete -F _inferprof inferprof
