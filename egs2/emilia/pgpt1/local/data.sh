#!/usr/bin/env bash
# Usage: local/data.sh CORPUS [options of espnet_pgpt.bin.prepare_emilia]
set -euo pipefail
if [[ ! $1 ]]; then
    echo "Error: Set EMILIA to the corpus's folder, in db.sh or the environment." \
        "It is gated: accept its terms, and download amphion/Emilia-Dataset from Hugging Face." >&2
    exit 1
fi
exec python -m espnet_pgpt.bin.prepare_emilia "$1" data "${@:2}"
