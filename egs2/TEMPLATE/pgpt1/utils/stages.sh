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
    local task=$1 shape=$2 options=() user_options triple table splits
    read -ra user_options <<<"$3"
    shift 3
    local training=("${shape/\/SET\//"/$train_set/"}") tables=()
    options+=(--valid_shape_file "${shape/\/SET\//"/$valid_set/"}")
    for triple in "${data[@]}"; do
        training+=("${triple/\/SET\//"/$train_set/"}")
        options+=(--valid_data_path_and_name_and_type "${triple/\/SET\//"/$valid_set/"}")
    done
    splits=$((($(wc -l <"${training[0]}") + split_size - 1) / split_size))
    if ((splits > 1)); then
        for table in "${training[@]}"; do tables+=("${table%,*,*}"); done
        single split_tables "${tables[@]}" --splits "$splits" --output "$current/splits"
        training=("${training[@]/#*\//"$current/splits/"}")
        options+=(--multiple_iterator true)
    fi
    options+=(--train_shape_file "${training[0]}")
    for triple in "${training[@]:1}"; do options+=(--train_data_path_and_name_and_type "$triple"); done
    if [[ $pretrained && -f $base/$task.pth ]]; then
        options+=(--model_conf_file "$base/$task.yaml" --init_param "$base/$task.pth")
    fi
    # ESPnet's mixed precision is bfloat16, but for its GAN trainer, whose float16 can overflow.
    if ((ngpu > 0)); then
        [[ $task == vocoder ]] && options+=(--use_tf32 true) || options+=(--use_amp true)
    fi
    launch python -m espnet_pgpt.bin.train "$task" "$@" "${options[@]}" \
        --output_dir "$current" --resume true "${user_options[@]}"
    rm -rf "$current/splits"
}

# launch COMMAND..., on ngpu GPUs of each of num_nodes nodes
launch() {
    if ((num_nodes == 1)); then
        submit "$cuda_cmd" --gpu "$ngpu" --num_threads $((ngpu > 0 ? 4 * ngpu : 1)) "$current/train.log" \
            "$@" --ngpu "$ngpu" --multiprocessing_distributed true
    else
        python -m espnet2.bin.launch --cmd "$cuda_cmd" --log "$current/train.log" --ngpu "$ngpu" \
            --num_nodes "$num_nodes" --init_file_prefix "$current/.dist_init_" -- "$@"
    fi
}

# Fails now if the local back end lacks the nodes or GPUs that are asked for.
check_hardware() {
    [[ $cuda_cmd == run.pl* ]] && ((stop_stage >= 4)) || return 0
    ((num_nodes == 1)) || fail "--num_nodes $num_nodes needs a scheduler. Choose one in cmd.sh."
    ((ngpu > 0)) || return 0
    local found
    found=$(python -c 'import torch; print(torch.cuda.device_count())')
    ((ngpu <= found)) || fail "--ngpu is $ngpu, and this machine has $found. --ngpu 0 uses the processor."
}

# audio_type FEATURES_CONFIG: the data type that reads audio at the mel's sample rate
audio_type() {
    python -c 'import sys, yaml; print("audio_%d" % yaml.safe_load(sys.stdin)["mel"]["fs"])' <"$1"
}
