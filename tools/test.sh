#!/usr/bin/env bash
# Set up the environment if need be, and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools/setup.sh
exec tools/venv/bin/python -m pytest --numprocesses 2 --dist worksteal "$@"
