#!/usr/bin/env bash
# The stages of every Parallel GPT recipe. Run it through a recipe's run.sh.
set -euo pipefail

# Options.
stage=1                # The first stage to run
stop_stage=14          # The last stage to run
ngpu=0                 # GPUs a node for training; with any, each other job uses one too
num_nodes=1            # Nodes for training; above 1 it needs a scheduler in cmd.sh
nj=2                   # Parallel jobs
dumpdir=dump           # Where features and tokens go
expdir=exp             # Where models and results go
corpus=                # The corpus's folder, which run.sh takes from db.sh
local_data_opts=       # Options for local/data.sh
pretrained=            # A model to fine-tune: starter, or a pack's folder, zip or Hub name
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
vocoder_config=conf/train_vocoder.yaml      # HiFi-GAN; '' for a vocoder with no weights
ar_config=conf/train_ar.yaml                # The Parallel AR
nar_config=conf/train_nar.yaml              # The Coupled NAR; '' for none
inference_config=conf/decode.yaml           # Sampling settings; '' for the fine-tuned pack's
tokenizer_args=        # More of ESPnet's training options, such as '--max_epoch 20'
vocoder_args=          # Likewise for the vocoder
ar_args=               # Likewise for the AR
nar_args=              # Likewise for the NAR
ar_checkpoint=valid.loss.best.pth           # Which of the AR's checkpoints is used
nar_checkpoint=valid.loss.best.pth          # Likewise for the NAR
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

template=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=utils/options.sh
. "$template/utils/options.sh"
# shellcheck source=utils/stages.sh
. "$template/utils/stages.sh"
parse_options "${BASH_SOURCE[0]}" "$@"
# shellcheck source=path.sh
. ./path.sh
# shellcheck source=cmd.sh
. ./cmd.sh

raw=$dumpdir/raw features=$dumpdir/features tokens=$dumpdir/tokens aligned=$dumpdir/aligned
table=$dumpdir/text tokenizer=$expdir/tokenizer/latest.pth model=$expdir/model
sets=("$train_set" "$valid_set")
read -ra tests <<<"$test_sets"
read -ra all_sets <<<"$(printf '%s\n' "${sets[@]}" "${tests[@]}" | awk '!seen[$0]++' | tr '\n' ' ')"
device=cpu
((ngpu == 0)) || device=cuda

if ((stage <= 7 && stop_stage >= 4)); then
    options=(--features_config "$features_config")
    [[ ! $pretrained ]] || options=()
    python -m espnet_pgpt.bin.check_setup "${options[@]}" "$tokenizer_config" "$ar_config" \
        ${inference_config:+"$inference_config"} ${vocoder_config:+"$vocoder_config"} ${nar_config:+"$nar_config"} \
        ${baseline_config:+"$baseline_config"} ${baselines_config:+"$baselines_config"}
fi
check_hardware

read -ra options <<<"$local_data_opts"
if ((stage <= 1)) && [[ -x local/download.sh ]]; then
    local/download.sh "$corpus" "${options[@]}" # here, as a cluster's nodes may have no network
fi
if begin 1 "Prepare data" data overwrite "$local_data_opts $corpus" local/data.sh ${corpus:+"$corpus"}; then
    submit "$train_cmd" "$current/log/data.log" local/data.sh "$corpus" "${options[@]}"
    finish
fi

inputs=()
for set in "${all_sets[@]}"; do inputs+=("data/$set/"{text,wav.scp,utt2spk}); done
options=(--min_seconds "$min_wav_duration" --max_seconds "$max_wav_duration")
if begin 2 "Check the audio" "$raw" delete "${options[*]} ${all_sets[*]}" "${inputs[@]}"; then
    single sort_data --data data --sets "${all_sets[@]}" --output "$raw/.sorted"
    parallel 0 check_audio --data "$raw/.sorted" --sets "${all_sets[@]}" "${options[@]}"
    single select_utterances --data "$raw/.sorted" --sets "${all_sets[@]}" --output "$raw"
    rm -r "$raw/.sorted"
    finish
fi

# A model to fine-tune brings its own features, table, sizes and aligner.
base=$expdir/pretrained base_inputs=()
if [[ $pretrained ]]; then
    base_inputs=("$base/.done") features_config=$base/features.yaml inputs=()
    inference_config=${inference_config:-$base/decode.yaml}
    [[ ! -e $pretrained ]] || inputs=("$pretrained")
    [[ ! -d $pretrained ]] || inputs=("$pretrained/model.pth")
    if begin 3 "Unpack $pretrained" "$base" delete "$pretrained" "${inputs[@]}"; then
        single unpack "$pretrained" "$base"
        finish
    fi
fi

options=(--token_type "$token_type" --nbpe "$nbpe" ${pretrained:+--pretrained "$base/text.yaml"})
if begin 3 "Token list" "$table" delete "${options[*]}" "$raw/.done" "${base_inputs[@]}"; then
    single build_token_list "$raw/$train_set/text" "$table" "${options[@]}"
    finish
fi

if $cache_features && begin 4 "Cache features" "$features" delete "" "$raw/.done" "$features_config"; then
    parallel "$ngpu" dump_features --data "$raw" --sets "${sets[@]}" \
        --features_config "$features_config" --device "$device"
    single merge_shards --data "$raw" --sets "${sets[@]}" --output "$features"
    finish
fi

if begin 5 "Train the tokenizer" "$expdir/tokenizer" set_aside "$tokenizer_args" \
    "$raw/.done" "$features_config" "$tokenizer_config" "${base_inputs[@]}"; then
    data=("$raw/SET/speaker_id,speaker_id,text_int" "$raw/SET/text,text,text")
    if $cache_features; then
        for name in mel prompt_mel semantic acoustic prompt_teacher; do
            [[ ! -f $features/$train_set/$name.scp ]] || data+=("$features/SET/$name.scp,$name,kaldiio")
        done
    else
        audio=$(audio_type "$features_config")
        data+=("$raw/SET/wav.scp,speech,$audio" "$raw/SET/prompt_wav.scp,prompt_speech,$audio")
    fi
    train tokenizer "$raw/SET/utt2num_frames" "$tokenizer_args" --config "$tokenizer_config" \
        --features "$features_config" --text "$table/text.yaml" \
        --speakers "$(wc -l <"$raw/$train_set/spk2utt")"
    finish
fi

if [[ $vocoder_config ]] && begin 6 "Train the vocoder" "$expdir/vocoder" set_aside "$vocoder_args" \
    "$raw/.done" "$features_config" "$vocoder_config" "${base_inputs[@]}"; then
    data=("$raw/SET/wav.scp,speech,$(audio_type "$features_config")")
    train vocoder "$raw/SET/utt2num_frames" "$vocoder_args" --config "$vocoder_config" \
        --features "$features_config"
    finish
fi

if begin 7 "Dump tokens" "$tokens" delete "" "$raw/.done" "$expdir/tokenizer/.done" "$tokenizer"; then
    options=()
    ! $cache_features || options=(--features "$features")
    parallel "$ngpu" dump_tokens --data "$raw" --sets "${sets[@]}" --checkpoint "$tokenizer" \
        --device "$device" "${options[@]}"
    single merge_shards --data "$raw" --sets "${sets[@]}" --output "$tokens"
    finish
fi

# tokens.yaml changes only with the codebooks, so a decoder that trains on costs no new AR.
token_inputs=("$raw/.done" "$tokens/tokens.yaml" "${base_inputs[@]}")
token_data=("$tokens/SET/tokens.scp,tokens,kaldiio" "$tokens/SET/prompt_tokens.scp,prompt,kaldiio")

if begin 8 "Align text and tokens" "$aligned" delete "" "$table/.done" "${token_inputs[@]}"; then
    options=(--data "$raw" --sets "${sets[@]}" --tokens "$tokens" --text "$table/text.yaml")
    single train_aligner "${options[@]}" --output "$aligned" ${pretrained:+--pretrained "$base/aligner.npz"}
    parallel 0 align "${options[@]}"
    single merge_shards --data "$raw" --sets "${sets[@]}" --output "$aligned"
    finish
fi

if begin 9 "Train the AR" "$expdir/ar" set_aside "$ar_args" "$aligned/.done" "$ar_config"; then
    data=("$aligned/SET/text,text,text_int" "$aligned/SET/durations,durations,text_int" "${token_data[@]}")
    train ar "$aligned/SET/shape" "$ar_args" --config "$ar_config" \
        --tokens "$tokens/tokens.yaml" --text "$table/text.yaml"
    finish
fi

[[ ! $pretrained || ! -f $base/.done || -f $base/nar.pth ]] || nar_config= # its AR needs none
if [[ $nar_config ]] && begin 10 "Train the NAR" "$expdir/nar" set_aside "$nar_args" \
    "${token_inputs[@]}" "$nar_config"; then
    data=("${token_data[@]}")
    train nar "$raw/SET/utt2num_frames" "$nar_args" --config "$nar_config" --tokens "$tokens/tokens.yaml"
    finish
fi

inputs=("$inference_config")
options=(--inference_config "$inference_config" --aligner "$aligned/aligner.npz" --dtype "$pack_dtype")
use() { inputs+=("$expdir/$1/.done" "$expdir/$1/$2") && options+=("--$1" "$expdir/$1/$2"); }
use tokenizer latest.pth
use ar "$ar_checkpoint"
[[ ! $nar_config ]] || use nar "$nar_checkpoint"
[[ ! $vocoder_config || ! $vocoder_checkpoint ]] || use vocoder "$vocoder_checkpoint"
if [[ $pretrained && ! $vocoder_config && $vocoder_checkpoint && -f $base/vocoder.pth ]]; then
    options+=(--vocoder "$base/vocoder.pth") # kept as it is
fi
if begin 11 "Assemble the model" "$model" delete "$pack_dtype $builtin_voice" "${inputs[@]}"; then
    if [[ $builtin_voice == auto ]]; then # the utterance nearest to ten seconds
        builtin_voice=$(awk '{ d = ($2 - 500) ^ 2 } NR == 1 || d < best { best = d; id = $1 } END { print id }' \
            "$raw/$train_set/utt2num_frames")
    fi
    if [[ $builtin_voice ]]; then
        voice=$(awk -v id="$builtin_voice" '$1 "" == id { print substr($0, length(id) + 2) }' "$raw/$train_set/wav.scp")
        [[ $voice ]] || fail "--builtin_voice: $raw/$train_set has no utterance $builtin_voice."
        options+=(--voice "$voice")
    fi
    log=$expdir/assemble.log # outside the folder, which is published
    submit "$train_cmd" "$log" python -m espnet_pgpt.bin.assemble "${options[@]}" --output "$model"
    finish
fi

for set in "${tests[@]}"; do
    list=$raw/$set/meta.lst wavs=$expdir/decode/$set
    if begin 11 "Decode $set" "$wavs" delete "" "$model/.done" "$list"; then
        submit "$decode_cmd" --gpu $((ngpu > 0)) "$wavs/log/decode.log" \
            pgpt decode "$list" --model "$model" --device "$device" -o "$wavs"
        finish "$wavs/*.wav"
    fi
done

read -ra others <<<"$baselines"
trained=$expdir/baseline/latest.pth
if [[ $whisper && $baseline_config && -f $table/text.yaml ]] && ! grep -qx 'bpemodel: null' "$table/text.yaml"; then
    ((stage > 12 || stop_stage < 12)) || echo "Stage 12: no baseline is trained, as it takes phonemes."
elif [[ $whisper && $baseline_config ]]; then
    if begin 12 "Dump the baseline's data" "$dumpdir/baseline" delete "" "$aligned/.done" "$tokenizer"; then
        parallel 0 dump_baseline --data "$raw" --sets "${sets[@]}" --aligned "$aligned" --model "$model"
        single merge_shards --data "$raw" --sets "${sets[@]}" --output "$current"
        finish
    fi
    if begin 12 "Train the baseline" "$expdir/baseline" set_aside "$baseline_args" \
        "$dumpdir/baseline/.done" "$baseline_config"; then
        data=("text,text,text" "durations,durations,text_int" "pgpt_speaker.scp,spembs,kaldiio")
        for name in speech pitch energy; do data+=("$name.scp,$name,kaldiio"); done
        data=("${data[@]/#/"$dumpdir/baseline/SET/"}")
        train baseline "$dumpdir/baseline/SET/shape" "$baseline_args" --config "$baseline_config" \
            --text "$table/text.yaml" --features "$features_config"
        finish
    fi
    others+=("$trained")
fi

for set in ${whisper:+"${tests[@]}"}; do
    list=$raw/$set/meta.lst
    systems=("parallel_gpt=$expdir/decode/$set") decoded=("$expdir/decode/$set/.done")
    for tag in "${others[@]}"; do
        name=${tag//=/_} inputs=() options=(${baselines_config:+--config "$baselines_config"})
        [[ ! -e $tag ]] || inputs=("$tag") name=$(basename "$(dirname "$name")")/$(basename "$name")
        [[ $tag != "$trained" ]] || name=baseline options+=(--spembs "pgpt:$model")
        wavs=$expdir/baselines/$set/${tag//[^[:alnum:]+-]/_}
        if begin 12 "Decode $set with $name" "$wavs" delete "$tag" "$list" "${inputs[@]}" \
            ${baselines_config:+"$baselines_config"}; then
            # One that cannot be had here must not keep a week's training from its scores and its pack.
            if submit "$decode_cmd" --gpu $((ngpu > 0)) "$wavs/log/decode.log" \
                pgpt baseline "$list" --model "$tag" --device "$device" "${options[@]}" -o "$wavs"; then
                finish
            else
                echo "  Going on without what $name did not speak. Stage 12 tries again each time." >&2
            fi
        fi
        for wav in "$wavs"/*.wav; do
            [[ ! -f $wav ]] || systems+=("$name=$wavs") decoded+=("$wavs")
            break
        done
    done
    if begin 12 "Score $set" "$expdir/score/$set" overwrite "$whisper $score_args" "${decoded[@]}"; then
        read -ra options <<<"$score_args"
        # A protocol brings its own recognizer.
        [[ $score_args == *--protocol* ]] || options+=(--whisper "$whisper")
        submit "$decode_cmd" --gpu $((ngpu > 0)) "$current/log/score.log" \
            pgpt score "$list" "${systems[@]}" "${options[@]}" --device "$device" -o "$current"
        cat "$current/RESULTS.md"
        finish "$current/listen.html"
    fi
done

results=() # for the card, unless they are an earlier model's
for set in "${tests[@]}"; do
    [[ ! $expdir/score/$set/.done -nt $model/.done ]] || results+=("$expdir/score/$set/RESULTS.md")
done
options=(--credit "$corpus_credit" --license "$license" --pretrained "$pretrained")
if begin 13 "Pack" "$expdir/pack" delete "${options[*]}" "$model/.done" "${results[@]}"; then
    single pack "$model" "$current/model.zip" --train "$raw/$train_set" "${options[@]}" --results "${results[@]}"
    finish "$current/model.zip"
fi

if [[ $hf_repo ]] && begin 14 "Upload" "$expdir/upload" delete "$hf_repo" "$expdir/pack/.done"; then
    options=()
    ! $hf_public || options=(--public)
    pgpt upload "$expdir/pack/model.zip" "$hf_repo" "${options[@]}" # here, as nodes may have no network
    finish
fi
