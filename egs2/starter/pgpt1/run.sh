#!/usr/bin/env bash
# The bundled model, in English and Mandarin. docs/starter.md lists what CORPORA holds.
set -euo pipefail
[[ ! ${CORPORA:-} ]] || CORPORA=$(realpath "$CORPORA")
cd "$(dirname "${BASH_SOURCE[0]}")"

exec ./pgpt.sh \
    --corpus "${CORPORA:-}" \
    --vocoder_config "" \
    --pack_dtype float16 \
    --builtin_voice en_163-122947-0005 \
    --corpus_credit "LibriSpeech (CC BY 4.0), Common Voice (CC0), speechocean762 (OpenSLR 101), AISHELL-3 (Apache 2.0) and Rhasspy's Kathleen (CC0)." \
    --license cc-by-4.0 \
    "$@"
