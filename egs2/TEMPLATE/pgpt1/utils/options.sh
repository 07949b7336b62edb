# shellcheck shell=bash
# Kaldi-style options: `--name value` sets the variable `name`.

fail() {
    echo "Error: $*" >&2
    exit 1
}

# parse_options SCRIPT ARGUMENT...
# The options, and their help, are SCRIPT's lines between "# Options." and "# End of options."
# The array `options` gets a `name=value` for each.
parse_options() {
    local declared name value
    declared=$(sed -n '/^# Options\./,/^# End of options\./s/^\([a-z_]*\)=.*# \(.*\)/\1 \2/p' "$1")
    shift
    while (($#)); do
        if [[ $1 == -h || $1 == --help ]]; then
            echo "Usage: ./run.sh [--option value]..."
            while read -r name value; do
                printf '  --%-18s %s [%s]\n' "$name" "$value" "${!name}"
            done <<<"$declared"
            exit
        fi
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        name=${1#--} name=${name//-/_}
        [[ $1 == --* && $'\n'$declared == *$'\n'"$name "* && $name != *' '* ]] ||
            fail "There is no option $1. See ./run.sh --help."
        (($# > 1)) || fail "$1 needs a value."
        printf -v "$name" %s "$2"
        shift 2
    done
    options=()
    while read -r name _; do options+=("$name=${!name}"); done <<<"$declared"
}
