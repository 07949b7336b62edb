#!/usr/bin/env bash
# Set up the environment if need be, and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools/setup.sh
processes=2
[[ " $* " != *" -m cuda "* ]] || processes=0 # those tests time the GPU, and print
exec tools/venv/bin/python -m pytest --numprocesses $processes --dist worksteal "$@"
