#!/usr/bin/env bash
# Usage: local/data.sh CORPUS [options of espnet_pgpt.bin.prepare_commonvoice]
set -euo pipefail
if [[ ! $1 ]]; then
    echo "Error: Set COMMONVOICE to a release's folder, or a locale's, in db.sh or the environment." >&2
    exit 1
fi
exec python -m espnet_pgpt.bin.prepare_commonvoice "$1" data "${@:2}"
