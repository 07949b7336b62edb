#!/usr/bin/env bash
# Parallel GPT at the paper's size on LibriTTS or LibriTTS-R. See ./run.sh --help.
set -euo pipefail
[[ ! ${LIBRITTS:-} || $LIBRITTS == /* ]] || LIBRITTS=$PWD/$LIBRITTS
cd "$(dirname "${BASH_SOURCE[0]}")"
. ./db.sh

baselines=(kan-bayashi/libritts_xvector_{vits,conformer_fastspeech2,transformer})

exec ./pgpt.sh \
    --corpus "${LIBRITTS:-downloads/corpus}" \
    --ngpu 1 \
    --nj 8 \
    --vocoder_config conf/vocos.yaml \
    --test_sets "dev test" \
    --score_args "--utmos --published conf/published.yaml" \
    --baselines "${baselines[*]}" \
    --baselines_config conf/baselines.yaml \
    --corpus_credit "LibriTTS by Zen et al., or LibriTTS-R by Koizumi et al. (CC BY 4.0; OpenSLR 60, 141)." \
    --license cc-by-4.0 \
    "$@"
