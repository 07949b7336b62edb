# shellcheck shell=bash
# Sets up tools/venv if need be, and puts it and the job runner on PATH.
pgpt_root=$(realpath "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../..")
"$pgpt_root/tools/setup.sh"
export PATH=$pgpt_root/tools/venv/bin:$pgpt_root/egs2/TEMPLATE/pgpt1/utils:$PATH
