#!/usr/bin/env bash
# Every stage in minutes, on a corpus that the recipe synthesizes itself. See ./run.sh --help.
# It fine-tunes the starter model. With --tag anew --pretrained '' it trains from nothing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

# The corpus is one shard, so a single job gets all the cores.
# HiFi-GAN gets a few steps, far too few to make speech, so the pack goes without it.
# Nor would a tokenizer that trains from nothing pass its check.
exec ./pgpt.sh \
    --nj 1 \
    --pretrained starter \
    --check_tokenizer false \
    --vocoder_checkpoint "" \
    --whisper openai/whisper-base \
    --corpus_credit "Speech synthesized by eSpeak NG." \
    "$@"
