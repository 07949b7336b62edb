#!/usr/bin/env bash
# A small Parallel GPT on Common Voice's Mandarin or English, sized for a CPU. See ./run.sh --help.
set -euo pipefail
[[ ! ${COMMONVOICE:-} ]] || COMMONVOICE=$(realpath "$COMMONVOICE")
cd "$(dirname "${BASH_SOURCE[0]}")"
. ./db.sh

exec ./pgpt.sh \
    --corpus "${COMMONVOICE:-}" \
    --vocoder_config "" \
    --pack_dtype float16 \
    --corpus_credit "Common Voice, by Mozilla and its contributors (CC0)." \
    --license cc0-1.0 \
    "$@"
