#!/usr/bin/env bash
# The Slurm back end. ESPnet's launcher knows it by this name.
exec python -m espnet_pgpt.bin.run_slurm "$@"
