# shellcheck shell=bash disable=SC2086,SC2154
# Before stage 1, try what the later stages need. All but the GPUs' check runs on this machine, as a
# cluster's nodes may have no network. A check that has passed is repeated when what it reads changes.

# check NAME COMMAND...
check() {
    guard "$expdir/preflight/$1" --in_place \
        --value machine "$HOSTNAME ${HF_HOME:-} ${HF_HUB_CACHE:-} ${CUDA_VISIBLE_DEVICES:-}" --run "${@:2}"
}

check_gpus() {
    ((ngpu == 0)) || check gpus $cuda_cmd --gpu $ngpu "$log/check_gpus.log" python -m $bin.check_gpus $ngpu
}

preflight() {
    local options=(--license "$license" --ngpu $((ngpu * num_nodes))) task config more baseline
    for task in tokenizer:5 vocoder:6 ar:9 nar:10 inference:11 ${whisper:+baseline:12}; do
        config=${task%:*}_config more=${task%:*}_args
        ! asked ${task#*:} || [[ ! ${!config} ]] || options+=("--$config" "${!config}" "--$more=${!more}")
    done
    [[ $pretrained ]] && options+=(--pretrained "$pretrained") || options+=(--features_config "$features_config")
    ! { asked 4 || asked 5 || asked 7; } || options+=(--frozen)
    ! asked 11 || [[ ! $pretrained_vocoder || ! $vocoder_checkpoint ]] ||
        options+=(--pretrained_vocoder "$pretrained_vocoder")
    local listens=false
    [[ ! $whisper || $pretrained ]] || ! asked 5 || listens=$check_tokenizer
    ! { $listens || asked 12; } || options+=(--whisper "$whisper")

    [[ ${cuda_cmd%% *} != *run.pl ]] || check_gpus
    check "models$own" run.pl "$log/preflight.log" python -m $bin.preflight "${options[@]}"
    # Neither `pgpt` command reads its list when it only fetches.
    ! $listens || check whisper run.pl "$log/fetch.log" pgpt score - . --whisper "$whisper" --fetch_only
    if asked 12 && [[ $whisper ]]; then
        check scorers run.pl "$log/fetch.log" pgpt score - . "${scorers[@]}" --fetch_only
    fi
    [[ ${cuda_cmd%% *} == *run.pl ]] || check_gpus # only now, as it waits in a queue
    ! asked 12 || for baseline in ${whisper:+$baselines}; do
        check "${baseline//[^[:alnum:]_+-]/_}" run.pl "$log/fetch.log" pgpt baseline - --model "$baseline" \
            ${baselines_config:+--config "$baselines_config"} --device cpu -o . --fetch_only ||
            go_on_without "$baseline, which stage 12 tries again"
    done
}

((stop_stage < 4)) || preflight
