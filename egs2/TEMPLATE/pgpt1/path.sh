# shellcheck shell=bash
# Sets up tools/venv if need be, and puts it on PATH, with any utils/ of your own.
pgpt_root=$(realpath "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../..")
"$pgpt_root/tools/setup.sh"
export PATH=$pgpt_root/tools/venv/bin:$PWD/utils:$PATH
