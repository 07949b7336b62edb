#!/usr/bin/env bash
# Usage: local/download.sh CORPUS [options of espnet_pgpt.bin.prepare_libritts]
set -euo pipefail
exec python -m espnet_pgpt.bin.prepare_libritts "$1" data --fetch_only "${@:2}"
