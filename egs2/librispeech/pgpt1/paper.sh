#!/usr/bin/env bash
# The libritts recipe's design at a size for a CPU. It takes the options of ./run.sh.
set -euo pipefail
exec "$(dirname "${BASH_SOURCE[0]}")/run.sh" \
    --expdir exp_paper \
    --features_config conf/paper/features.yaml \
    --tokenizer_config conf/paper/train_tokenizer.yaml \
    --vocoder_config conf/paper/train_vocoder.yaml \
    --ar_config conf/paper/train_ar.yaml \
    --nar_config conf/paper/train_nar.yaml \
    --inference_config conf/paper/decode.yaml \
    --baseline_config "" \
    --pack_dtype float32 \
    "$@"
