# shellcheck shell=bash
# Sets up tools/venv if need be, and puts it and the job runner on PATH.
pgpt_root=$(realpath "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../..")
"$pgpt_root/tools/setup.sh"
export PATH=$pgpt_root/tools/venv/bin:$pgpt_root/egs2/TEMPLATE/pgpt1/utils:$PATH

# Keep freed memory in the process. On a CPU, glibc otherwise faults in every large tensor anew.
export MALLOC_MMAP_THRESHOLD_=${MALLOC_MMAP_THRESHOLD_:-1000000000}
export MALLOC_TRIM_THRESHOLD_=${MALLOC_TRIM_THRESHOLD_:-4000000000}
