#!/usr/bin/env bash
# Parallel GPT at the paper's size on LibriTTS or LibriTTS-R. See ./run.sh --help.
set -euo pipefail
[[ ! ${LIBRITTS:-} || $LIBRITTS == /* ]] || LIBRITTS=$PWD/$LIBRITTS
cd "$(dirname "${BASH_SOURCE[0]}")"
. ./db.sh

exec ./pgpt.sh \
    --corpus "${LIBRITTS:-downloads/corpus}" \
    --ngpu 1 \
    --nj 8 \
    --test_sets "dev test" \
    "$@"
