#!/usr/bin/env bash
# Usage: local/data.sh '' [options of espnet_pgpt.bin.prepare_synthetic]
set -euo pipefail
exec python -m espnet_pgpt.bin.prepare_synthetic downloads data "${@:2}"
