#!/usr/bin/env bash
# The paper's ablations on a CPU, at equal budgets, as exp/model_<row>. It takes run.sh's options.
# Each row's streams, AR and NAR begin from nothing. To save hours, its decoder begins as the
# starter's, but for the layers that read the streams.
set -euo pipefail -f
cd "$(dirname "${BASH_SOURCE[0]}")"
. ./path.sh

./run.sh "$@" --stop_stage 3
[[ -e exp/teacher.onnx ]] || python ../../../tools/train_teacher.py data/train exp/teacher.onnx
[[ -e exp/starter/tokenizer.pth ]] || python -m espnet_pgpt.bin.unpack starter exp/starter
echo "teacher: {type: campplus, weights: exp/teacher.onnx}" | cat conf/features.yaml - >exp/features.yaml

new=steps,semantic_stream,acoustic_stream,flow.streams_input,timbre.input
tokenizer="--init_param exp/starter/tokenizer.pth:::$new --batch_size 10
    --max_epoch 2 --num_iters_per_epoch 450
    --model_conf stream_steps=400 --model_conf postnet.start_step=500
    --scheduler_conf warmup_steps_list=[0,40,250,400,430,901]
    --scheduler_conf warmup_lr_list=[0.005,0.04,0.03,0.002,0.02,0.0002]"
ar="--max_epoch 2 --scheduler_conf warmup_steps_list=[0,40,400,1001]"
options=("$@" --features_config exp/features.yaml --check_tokenizer false --baseline_config "" --nar_args "--max_epoch 2")

# row TAG STREAMS MORE_AR_ARGS [options of run.sh]
row() {
    ./run.sh "${options[@]}" --tag "$1" --tokenizer_args "$tokenizer --model_conf streams=$2" \
        --ar_args "$ar $3" "${@:4}"
}

row full '[[semantic],[acoustic]]' ''
row only_wav2vec2 '[[semantic]]' ''
row only_beats '[[acoustic]]' ''
row not_parallel '[[semantic,acoustic]]' ''
row only_ar '[[semantic],[acoustic]]' '--model_conf all_layers=true' --nar_config ''
