#!/usr/bin/env bash
# Usage: local/data.sh CORPORA
set -euo pipefail
if [[ ! $1 ]]; then
    echo "Error: Set CORPORA to the folder that docs/starter.md describes." >&2
    exit 1
fi
bin=espnet_pgpt.bin

# Speaker 19 stays unheard, for trying fine-tuning on a new voice.
python -m $bin.prepare_librispeech "$1/LibriSpeech" data_en --voices "$1/voices" --exclude 19 \
    --minutes_per_speaker 6 --other_minutes 2 --whisper openai/whisper-base
python -m $bin.prepare_commonvoice "$1/zh-CN" data_zh --exclude "$1/excluded.txt" --clips_per_speaker 150

# The last three train the tokenizer alone: one has many voices, and two are clean up to 12 kHz.
python -m $bin.join_data en=data_en zh=data_zh \
    ocean="$1/speechocean762" kathleen="$1/kathleen" aishell="$1/aishell3" data \
    --hours inf inf 1.5 0.4 inf --grades 0 2 2 0 0
