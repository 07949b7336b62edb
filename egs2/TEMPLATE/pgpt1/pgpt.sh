#!/usr/bin/env bash
# The stages of every Parallel GPT recipe. Run it through a recipe's run.sh.
# shellcheck disable=SC2034  # parse_options reads the options by name
set -euo pipefail

# Options.
stage=1                # The first stage to run
stop_stage=14          # The last stage to run
tag=                   # Names an experiment. Its folders end in _<tag>, and it reuses what others made
inference_tag=         # Names a choice of sampling settings and checkpoints. Its folders end in @<tag>
accept_changes=false   # Keep trained models whose data or settings have changed, and go on with them
check_tokenizer=true   # Score the trained tokenizer, and stop if it is hopeless
ngpu=0                 # GPUs a node for training; with any, each other job uses one too
num_nodes=1            # Nodes for training; above 1 it needs a scheduler in cmd.sh
nj=2                   # Parallel jobs
dumpdir=dump           # Where features and tokens go
expdir=exp             # Where models and results go
corpus=                # The corpus's folder, which run.sh takes from db.sh
local_data_opts=       # Options for local/data.sh
pretrained=            # A model to fine-tune: starter, or a pack's folder, zip or Hub name
pretrained_share=0     # How much of that model's weights is mixed back into the result, 0 to 1
train_set=train        # The training set, under data/
valid_set=dev          # The validation set
test_sets="test"       # The sets to decode
min_wav_duration=0.5   # Shorter recordings are skipped, in seconds
max_wav_duration=40    # Longer recordings are skipped, in seconds
token_type=phn         # phn for phonemes, or bpe for sentencepiece
nbpe=500               # The most pieces that sentencepiece may have
cache_features=true    # Store the frozen features, or with false compute them in training
split_size=200000      # Training reads a larger set in splits of so many utterances
features_config=conf/features.yaml          # The mel and the frozen frontends
tokenizer_config=conf/train_tokenizer.yaml  # The Parallel Tokenizer
vocoder_config=conf/train_vocoder.yaml      # HiFi-GAN or conf/vocos.yaml; '' for one with no weights
ar_config=conf/train_ar.yaml                # The Parallel AR
nar_config=conf/train_nar.yaml              # The Coupled NAR; '' for none
inference_config=conf/decode.yaml           # Sampling settings; '' for the fine-tuned pack's
tokenizer_args=        # More of ESPnet's training options, such as '--max_epoch 20'
vocoder_args=          # Likewise for the vocoder
ar_args=               # Likewise for the AR
nar_args=              # Likewise for the NAR
ar_checkpoint=valid.loss.ave.pth            # The AR's weights: the average of its keep_nbest_models
nar_checkpoint=valid.loss.ave.pth           # Likewise for the NAR
vocoder_checkpoint=latest.pth               # Likewise for the vocoder; '' to leave it out
builtin_voice=         # The voice for no --ref: the id of a training utterance, or auto
pack_dtype=float32     # float16 halves the size of the pack
whisper=openai/whisper-small                # The recognizer that scores; '' to skip scoring
score_args=            # More options for pgpt score, such as --utmos
baselines=             # Stock ESPnet models to compare with: zoo tags, packs or checkpoints
baselines_config=      # YAML with each one's vocoder and speaker vectors, where it needs them
baseline_config=       # A stock ESPnet model to train and compare with
baseline_args=         # More of ESPnet's training options for it
corpus_credit=         # For the model card: what the corpus is, and whose
license=unknown        # For the model card: the Hub's name of a licence, such as cc-by-4.0
hf_repo=               # OWNER/NAME on the Hugging Face Hub; with it, stage 14 uploads
hf_public=false        # Whether anyone may see that repository, if it is new
# End of options.

# Each stage is a function in espnet_pgpt/recipe/stages. With --tag, the folders carry the tag.
stages=(
    1  data:prepare_data           # data/<set>
    2  data:check_audio            # dump/raw/<set>
    3  data:unpack_pretrained      # exp/pretrained
    3  data:build_token_list       # dump/text
    4  data:cache_features         # dump/features/<set>
    5  models:train_tokenizer      # exp/tokenizer
    5  tokenizer_check:check_tokenizer  # exp/check
    6  models:train_vocoder        # exp/vocoder
    7  models:dump_tokens          # dump/tokens
    8  models:align                # dump/aligned
    9  models:train_ar             # exp/ar
    10 models:train_nar            # exp/nar
    11 results:assemble            # exp/model
    11 results:decode              # exp/decode/<set>
    12 baselines:train_baseline    # dump/baseline, exp/baseline
    12 baselines:decode_baselines  # exp/baselines/<set>
    12 results:score               # exp/score/<set>, for all experiments at once
    13 results:pack                # exp/pack/model.zip
    14 results:upload
)

# shellcheck source=utils/options.sh
. "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/utils/options.sh"
parse_options "${BASH_SOURCE[0]}" "$@"
# shellcheck source=path.sh
. ./path.sh
# shellcheck source=cmd.sh
. ./cmd.sh
export train_cmd cuda_cmd decode_cmd

exec python -m espnet_pgpt.bin.run_recipe --stages "${stages[@]}" --options "${options[@]}"
