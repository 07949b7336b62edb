#!/usr/bin/env bash
# A small Parallel GPT on LibriSpeech, sized for a CPU. See ./run.sh --help.
set -euo pipefail
[[ ! ${LIBRISPEECH:-} ]] || LIBRISPEECH=$(realpath "$LIBRISPEECH")
[[ ! ${VOICES:-} ]] || VOICES=$(realpath "$VOICES") # optional: more speakers, with no transcripts
cd "$(dirname "${BASH_SOURCE[0]}")"
. ./db.sh

# Speaker 19 stays unheard, for trying fine-tuning on a new voice.
exec ./pgpt.sh \
    --corpus "$LIBRISPEECH" \
    --local_data_opts "--minutes_per_speaker 6 --other_minutes 2 --exclude 19 --whisper openai/whisper-base${VOICES:+ --voices $VOICES}" \
    --vocoder_config "" \
    --pack_dtype float16 \
    --baseline_config conf/train_baseline.yaml \
    --corpus_credit "LibriSpeech, by Panayotov, Chen, Povey and Khudanpur (CC BY 4.0; OpenSLR 12)." \
    --license cc-by-4.0 \
    "$@"
