# shellcheck shell=bash
# Kaldi-style options: `--name value` sets the variable `name`.

fail() {
    echo "Error: $*" >&2
    exit 1
}

# parse_options SCRIPT ARGUMENT...
# The options, and their help, are SCRIPT's lines between "# Options." and "# End of options."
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
        case $name in
        stage | stop_stage | ngpu) [[ $2 =~ ^(0|[1-9][0-9]*)$ ]] || fail "$1 takes a whole number, not '$2'." ;;
        nj | num_nodes | split_size) [[ $2 =~ ^[1-9][0-9]*$ ]] || fail "$1 takes a number from 1 up, not '$2'." ;;
        esac
        [[ ! ${!name} =~ ^(true|false)$ || $2 =~ ^(true|false)$ ]] || fail "$1 takes true or false, not '$2'."
        printf -v "$name" %s "$2"
        shift 2
    done
}
