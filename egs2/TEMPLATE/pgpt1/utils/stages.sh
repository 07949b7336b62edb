# shellcheck shell=bash disable=SC2154
# How pgpt.sh skips, runs and times a stage. These functions read its options.

# begin NUMBER TITLE DIRECTORY STALE SETTINGS INPUT...
# Succeeds if the stage is asked for and DIRECTORY is not up to date with SETTINGS and the INPUTs.
# STALE is what becomes of output from other inputs: delete, set_aside or overwrite.
begin() {
    ((stage <= $1 && $1 <= stop_stage)) || return 1
    local verdict
    verdict=$(python -m espnet_pgpt.bin.stamp "$3" "$4" --settings="$5" --inputs "${@:6}") || exit
    if [[ $verdict == "done" ]]; then
        echo "Stage $1: $2: up to date"
        return 1
    fi
    echo "Stage $1: $2"
    current=$3 SECONDS=0
}

# finish [RESULT]
finish() {
    mv "$current/.started" "$current/.done"
    printf '  done in %d:%02d:%02d%s\n' $((SECONDS / 3600)) $((SECONDS / 60 % 60)) $((SECONDS % 60)) "${1:+: $1}"
}

# submit CMD ARGUMENT..., where CMD is one of cmd.sh's and may carry options
submit() {
    local runner
    read -ra runner <<<"$1"
    "${runner[@]}" "${@:2}"
}

# single MODULE ARGUMENT...
single() {
    submit "$train_cmd" "$current/log/$1.log" python -m "espnet_pgpt.bin.$1" "${@:2}"
}

# parallel GPUS MODULE ARGUMENT..., as nj jobs that each take one GPU if GPUS is not 0
parallel() {
    local runner=$train_cmd
    (($1 == 0)) || runner="$cuda_cmd --gpu 1"
    submit "$runner" "JOB=1:$nj" "$current/log/$2.JOB.log" \
        python -m "espnet_pgpt.bin.$2" "${@:3}" --output "$current" --job JOB --nj "$nj"
}

# train TASK SHAPE_FILE USER_OPTIONS ARGUMENT...
# Reads the array `data` of ESPnet's path,name,type triples. SET stands for each set's name.
train() {
    local options=() user_options triple
    for triple in "${data[@]}"; do
        options+=(--train_data_path_and_name_and_type "${triple/\/SET\//"/$train_set/"}")
        options+=(--valid_data_path_and_name_and_type "${triple/\/SET\//"/$valid_set/"}")
    done
    if [[ $pretrained && -f $base/$1.pth ]]; then
        options+=(--model_conf_file "$base/$1.yaml" --init_param "$base/$1.pth")
    fi
    read -ra user_options <<<"$3"
    submit "$cuda_cmd" --gpu "$ngpu" "$current/train.log" \
        python -m espnet_pgpt.bin.train "$1" "${@:4}" "${options[@]}" \
        --train_shape_file "${2/\/SET\//"/$train_set/"}" --valid_shape_file "${2/\/SET\//"/$valid_set/"}" \
        --output_dir "$current" --resume true --ngpu "$ngpu" --multiprocessing_distributed true \
        "${user_options[@]}"
}

# audio_type FEATURES_CONFIG: the data type that reads audio at the mel's sample rate
audio_type() {
    python -c 'import sys, yaml; print("audio_%d" % yaml.safe_load(sys.stdin)["mel"]["fs"])' <"$1"
}
