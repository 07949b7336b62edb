#!/usr/bin/env bash
# Usage: local/data.sh CORPUS [options of espnet_pgpt.bin.prepare_librispeech]
set -euo pipefail
if [[ ! $1 ]]; then
    echo "Error: Set LIBRISPEECH to the corpus's folder, in db.sh or the environment." >&2
    exit 1
fi
exec python -m espnet_pgpt.bin.prepare_librispeech "$1" data "${@:2}"
