# Bash completion for myflight. Commands, options and settings are asked of the program, so none is listed here.
# shellcheck shell=bash

_myflight_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_myflight_paths() {
    compopt -o filenames 2>/dev/null
    _myflight_offer "$1" -- "$2"
}

# KEY, or KEY=VALUE.
_myflight_setting() {
    local reference allowed key=${2%%=*}
    reference=$("$1" config --reference 2>/dev/null | tr -d '`')
    if [[ $2 != *=* ]]; then
        compopt -o nospace 2>/dev/null
        _myflight_offer -S = -W "$(awk 'NR > 2 { print $2 }' <<<"$reference")" -- "$2"
        return
    fi
    allowed=$(awk -F ' [|] ' -v first="| $key" '$1 == first { print $3 }' <<<"$reference")
    if [[ $allowed =~ ^([[:alnum:]_-]+,\ )*[[:alnum:]_-]+\ or\ [[:alnum:]_-]+$ ]]; then
        allowed=${allowed/ or / }
        _myflight_offer -W "${allowed//,/}" -- "${2#*=}"
    elif [[ $allowed == text ]]; then
        _myflight_paths -f "${2#*=}"
    fi
}

_myflight() {
    local program=${1/#\~\//$HOME/} help option='' value='' i
    local -a words=()
    COMPREPLY=()
    # Bash splits words at =, and replaces only what follows the last one.
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if ((i > 1)) && [[ ${COMP_WORDS[i]} == = || ${COMP_WORDS[i - 1]} == = ]]; then
            words[-1]+=${COMP_WORDS[i]}
        else
            words+=("${COMP_WORDS[i]}")
        fi
    done
    local word=${words[-1]}

    if ((${#words[@]} == 2)); then
        _myflight_offer -W "$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }') --help --version" -- "$word"
        return
    fi
    help=$("$program" "${words[1]}" --help 2>/dev/null) || return 0

    if [[ $word == --*=* ]]; then
        option=${word%%=*} word=${word#*=}
    elif [[ ${words[-2]} == -* ]]; then
        option=${words[-2]}
    fi
    [[ -z $option ]] || value=$(awk -v option="$option" '
        $1 == option "," { option = $2 }
        { sub(/^ +-.,/, "") }
        $1 == option && $2 ~ /^[A-Z][A-Z=]*$/ { print $2; exit }' <<<"$help")

    case $value in
    KEY=VALUE) _myflight_setting "$program" "$word" ;;
    FILE | PATH) _myflight_paths -f "$word" ;;
    DIR) _myflight_paths -d "$word" ;;
    HOST) _myflight_offer -A hostname -- "$word" ;;
    '')
        if [[ $word == -* || ${help%%$'\n'*} == *'[OPTION]...' ]]; then
            _myflight_offer -W "$(grep -oE '^ +(-., +)?--[a-z-]+' <<<"$help" | grep -oE -- '--.*')" -- "$word"
        else
            _myflight_paths -f "$word"
        fi
        ;;
    esac
}

complete -F _myflight myflight
