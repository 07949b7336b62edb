# shellcheck shell=bash disable=SC2015,SC2034,SC2154,SC2206
# What pgpt.sh is written with. These functions read its options and its folders' names.

fail() {
    echo "Error: $*" >&2
    exit 1
}

# expect PATTERN DESCRIPTION OPTION...
expect() {
    local name pattern="^($1)$"
    for name in "${@:3}"; do
        [[ ${!name} =~ $pattern ]] || fail "--$name takes $2, not '${!name}'."
    done
}

# parse_options SCRIPT ARGUMENT...
# `--name value` sets the variable `name`. The options, and their help, are SCRIPT's lines between
# "# Options." and "# End of options." One whose default is true or false takes only those.
parse_options() {
    local declared name value
    declared=$(sed -n '/^# Options\./,/^# End of options\./s/^\([a-z_0-9]*\)=[^#]*#* *\(.*\)/\1 \2/p' "$1")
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
        value=${!name}
        printf -v "$name" %s "$2"
        [[ $value != true && $value != false ]] || expect 'true|false' "true or false" "$name"
        shift 2
    done
    name='[[:alnum:]_][[:alnum:]_.+-]*'
    expect '[1-9][0-9]*' "a number from 1 up" nj num_nodes split_size
    expect '0|[1-9][0-9]*' "a whole number" stage stop_stage ngpu nbpe
    expect '[0-9 ]*' "stages' numbers" skip_stages
    expect '[0-9]*\.?[0-9]+' "a number" min_wav_duration max_wav_duration
    expect '0|0?\.[0-9]+|1(\.0*)?' "a number from 0 to 1" pretrained_share
    expect "($name)?" "a name of letters, digits and _.+-" tag inference_tag
    expect "$name" "the name of a folder in data/" train_set valid_set
    expect " *($name( +|$))*" "names of folders in data/" test_sets
    expect 'phn|bpe' "phn or bpe" token_type
    expect 'float32|float16' "float32 or float16" pack_dtype
    expect .+ "a path" dumpdir expdir {features,tokenizer,ar}_config {ar,nar}_checkpoint
    [[ $pretrained ]] || expect .+ "a file, unless --pretrained has the settings" inference_config
}

begin_run() {
    PATH=$PATH:$ours # again, as path.sh may have set it anew
    dumpdir=${dumpdir%/} expdir=${expdir%/} pretrained=${pretrained/#\~\//$HOME/}
    forced_stages='' child='' pretrained_vocoder='' token_kind=$token_type
    [[ $token_type == phn ]] || token_kind+=" $nbpe"
    ! $skip_data_prep || skip_stages+=" 1 2 3"
    ! $skip_train || skip_stages+=" 4 5 6 7 8 9 10"
    ! $skip_eval || skip_stages+=" 12"
    [[ $score_args == *--protocol* ]] && scorers=($score_args) || scorers=(--whisper "$whisper" $score_args)
    if [[ $vocoder_config ]]; then # one that names a `type` trains nothing
        pretrained_vocoder=$(setting vocoder type)
        [[ ! $pretrained_vocoder || ! $vocoder_args ]] || fail "$vocoder_config trains nothing, so it" \
            "takes no --vocoder_args. For HiFi-GAN, pass --vocoder_config conf/train_vocoder.yaml."
        [[ ! $pretrained_vocoder ]] || pretrained_vocoder=$vocoder_config vocoder_config=
    fi
    ((num_nodes == 1)) || [[ ${cuda_cmd%% *} != *run.pl ]] ||
        fail "--num_nodes $num_nodes needs a scheduler. Choose one in cmd.sh."
    export train_cmd cuda_cmd decode_cmd PGPT_NGPU=$ngpu
    ((ngpu)) || export CUDA_VISIBLE_DEVICES=
    scratch=$(mktemp -d)
    trap 'rm -r "$scratch"' EXIT
    trap '[[ ! $child ]] || kill "$child" 2>/dev/null || true; wait
        echo "Interrupted. The same command goes on from here." >&2; exit 130' INT TERM
}

# stage NUMBER TITLE: begin a block, or end the run if it is past --stop_stage.
stage() {
    (($1 <= stop_stage)) || exit 0
    this_stage=$1 title="Stage $1: $2"
    (($1)) || title=$2
}

# asked [NUMBER]: whether this stage, or that one, is to run. The preflight always is.
asked() {
    local number=${1:-$this_stage}
    ((number <= stop_stage)) || return 1
    [[ " 0 $forced_stages " == *" $number "* ]] ||
        { ((number >= stage)) && [[ " $skip_stages " != *" $number "* ]]; }
}

# guard OUTPUT [options] --run COMMAND...
# In a stage that is not asked for, it only finds OUTPUT, for the stages that need it.
guard() {
    local status=0 options=(--title "$title" --ignore nj shard device cache --ledger "$scratch/ledger")
    asked || options+=(--skip)
    ! $accept_changes || options+=(--accept)
    python -m espnet_pgpt.bin.guard "$1" "${options[@]}" "${@:2}" &
    child=$! # in the background, so that a signal reaches our trap
    wait $child || status=$?
    child=
    return $status
}

# train TASK [options of the guard] [--run COMMAND...]
# Guard exp/TASK, and complete the command with TASK_config, TASK_args, the sets and the hardware.
train() {
    local task=$1 folder=$expdir/$1$own config=$1_config more=$1_args before=() after=() launch
    local start=$unpacked/$task
    shift
    while (($#)) && [[ $1 != --run ]]; do
        before+=("$1")
        shift
    done
    before+=(--share "$expdir/$task*" --trains "${!config}" --overrides="${!more}")
    before+=(--binding pretrained ${pretrained:+"$unpacked/pack/model.pth"})
    after=(--sets "$train_set" "$valid_set" --split_size "$split_size" --config "${!config}")
    if [[ $pretrained && -e $start.pth ]]; then
        after+=(--model_conf_file "$start.yaml" --init_param "$start.pth")
        [[ $task == vocoder ]] || before+=(--ignore model_conf)
    fi
    if ((ngpu)); then # ESPnet's GAN trainer has no bfloat16, and float16 can overflow
        [[ $task == vocoder ]] && after+=(--use_tf32 true) || after+=(--use_amp true)
    fi
    after+=(--output_dir "$folder" --resume true ${!more})
    if ((num_nodes > 1)); then
        launch=(python -m espnet2.bin.launch --cmd "$cuda_cmd" --ngpu "$ngpu" --num_nodes "$num_nodes"
            --init_file_prefix "$folder/.dist_init_" --log "$folder/train.log" --)
    else
        launch=($cuda_cmd --gpu "$ngpu")
        [[ $cuda_cmd == *--num[_-]threads* ]] || launch+=(--num_threads $((ngpu ? 4 * ngpu : 1)))
        launch+=("$folder/train.log") after+=(--ngpu "$ngpu")
    fi
    (($#)) || launch=() after=()
    guard "$folder" "${before[@]}" ${1:+--run} "${launch[@]}" "${@:2}" "${after[@]}"
}

# setting NAME KEY [DEFAULT]: a value of NAME_config after NAME_args, or nothing if it is off.
setting() {
    local config=$1_config more=$1_args
    python -m espnet_pgpt.bin.setting "${!config}" "${!more:-}" "${@:2}"
}

current() { python -m espnet_pgpt.bin.current "$@"; }

has_weights() { [[ -e $1/checkpoint.pth || -e $1/latest.pth ]]; }

# A run that has begun keeps the token list that it began with.
token_list_of() {
    has_weights "$1" && [[ -e $1/text.yaml ]] && echo "$1/text.yaml" || echo "$text/text.yaml"
}

# Where the recipe is, if a folder lies outside it: lists there name the recipe's files by that way.
place_of() {
    mkdir -p "$1"
    [[ $(realpath "$1") == "$(pwd -P)"/* ]] || pwd -P
}

# A table stands for its folder, and a recording for the files that share its name.
find_corpus() {
    [[ ! $corpus || -e $corpus ]] || fail "$corpus: no such file or folder. Name the corpus by --corpus."
    corpus_files=("$corpus")
    [[ ! -f $corpus ]] || corpus_files+=("${corpus%.*}".*)
    [[ ! $corpus =~ \.(csv|tsv|txt|list|jsonl?|scp)$ ]] || corpus_files=("$(dirname "$corpus")" "$corpus")
}

# Stop now for what would stop a later stage.
check_plans() {
    local this_stage task
    if asked 11 && [[ ${builtin_voice:-auto} != auto && -e $raw/$train_set/text ]]; then
        awk -v id="$builtin_voice" '$1 "" == id { found = 1 } END { exit !found }' "$raw/$train_set/text" ||
            fail "--builtin_voice: $raw/$train_set has no utterance $builtin_voice."
    fi
    if asked 5 && [[ ! $pretrained ]] && ! has_weights "$tokenizer" && has_weights "$ar" && asked 9; then
        fail "$ar has learnt the tokens of $tokenizer, which is gone and would be trained anew." \
            "Put that back, or pass a new --tag NAME, or delete $ar and $expdir/nar$own too."
    fi
    this_stage=5 && ! asked || train tokenizer "${audio[@]}" "${transcripts[@]}" --binding features "$features_config"
    this_stage=6 && ! asked || [[ ! $vocoder_config ]] || train vocoder "${audio[@]}"
    this_stage=9 && ! asked || train ar "${audio[@]}" "${transcripts[@]}" --value token_type "$token_kind"
    this_stage=10 && ! asked || [[ ! $nar_config ]] || train nar "${audio[@]}"
}

# find_systems SET: put a NAME=FOLDER for each into `systems`, and fail if that changes nothing.
find_systems() {
    local folder name listed=${systems[*]}
    systems=()
    while read -r folder; do
        name=${folder%/*}
        [[ ! $folder ]] || systems+=("parallel_gpt${name##*/decode}=$folder")
    done <<<"$(current "$expdir/decode*/$1")"
    [[ " ${systems[*]}" == *" parallel_gpt$run="* ]] ||
        fail "$expdir/decode$run/$1 is missing or out of date. Run stage 11 first."
    while read -r folder; do # one that failed on some rows is scored on the others
        [[ ! $folder || -L $folder || ! $(compgen -G "$folder/*.wav") ]] || systems+=("${folder##*/}=$folder")
    done <<<"$(current --unfinished "$expdir/baselines/$1/*")"
    [[ ${systems[*]} != "$listed" ]]
}

go_on_without() { echo "The run goes on without $1." >&2; }
