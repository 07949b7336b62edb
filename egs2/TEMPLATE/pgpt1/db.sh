# shellcheck shell=bash
# Where the corpora are. Write a folder after `:-`, or set the variable when you call run.sh.
export LIBRISPEECH=${LIBRISPEECH:-}
