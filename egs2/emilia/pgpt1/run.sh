#!/usr/bin/env bash
# One Parallel GPT for English and Mandarin, on Emilia and Emilia-YODAS. See ./run.sh --help.
set -euo pipefail
[[ ! ${EMILIA:-} ]] || EMILIA=$(realpath "$EMILIA")
cd "$(dirname "${BASH_SOURCE[0]}")"
. ./db.sh

# The frozen features of the whole corpus would fill tens of terabytes.
exec ./pgpt.sh \
    --corpus "$EMILIA" \
    --ngpu 1 \
    --nj 8 \
    --vocoder_config conf/vocos.yaml \
    --cache_features false \
    --score_args "--published conf/published.yaml" \
    --corpus_credit "Emilia (CC BY-NC 4.0) and any of Emilia-YODAS, by He et al. of Amphion." \
    --license cc-by-nc-4.0 \
    "$@"
