#!/usr/bin/env bash
# The local back end, under the name that Kaldi and ESPnet give theirs.
exec python -m espnet_pgpt.bin.run_local "$@"
