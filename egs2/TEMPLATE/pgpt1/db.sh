# shellcheck shell=bash
# Where the corpora are. Write a folder after `:-`, or set the variable when you call run.sh.
export LIBRISPEECH=${LIBRISPEECH:-}
export LIBRITTS=${LIBRITTS:-} # empty: download it to the recipe's downloads/
export EMILIA=${EMILIA:-}
export COMMONVOICE=${COMMONVOICE:-}
