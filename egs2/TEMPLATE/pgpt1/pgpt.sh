#!/usr/bin/env bash
# The stages of every Parallel GPT recipe. Run it through a recipe's run.sh.
#
# `stage N TITLE` begins a block. `guard OUTPUT ... --run COMMAND` runs each of its commands if that
# stage is asked for and OUTPUT is not current. Every command also runs by hand, after `. ./path.sh`.
# To add a stage, add a block. See `python -m espnet_pgpt.bin.guard --help`.
# shellcheck disable=SC2015,SC2034,SC2086,SC2206  # options are read by name, and split into words
set -eo pipefail # not -u, under which bash before 4.4 refuses an empty array

# Options.
stage=1                # The first stage to run
stop_stage=100         # The last stage to run
skip_stages=           # Stages to leave out, such as '6 12'
skip_data_prep=false   # Leave out stages 1 to 3
skip_train=false       # Leave out stages 4 to 10
skip_eval=false        # Leave out decoding, the baselines and the scores
tag=                   # Names an experiment. Its folders end in _<tag>, and it reuses what others made
inference_tag=         # Names a choice of sampling settings and checkpoints. Its folders end in @<tag>
accept_changes=false   # Keep models and folders whose data or settings have changed, and go on with them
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
inference_args=        # Overrides inference_config, such as '--flow_steps 4 --speed 1.1'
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
hf_voice=false         # Whether the built-in voice, which is a recording, goes up too
# End of options.

# Our helpers and job runners come last, so that your own run.pl or slurm.pl is the one that runs.
ours=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/utils:$PWD/../../TEMPLATE/pgpt1/utils
PATH=$PATH:$ours
# shellcheck source=utils/pgpt_helpers.sh
. pgpt_helpers.sh
parse_options "${BASH_SOURCE[0]}" "$@"
# shellcheck source=path.sh
. ./path.sh
# shellcheck source=cmd.sh
. ./cmd.sh
begin_run

# Folders. Where experiments can share one, an experiment's own name for it is a link.
own=${tag:+_$tag}
run=$own${inference_tag:+@$inference_tag}
[[ $expdir == exp ]] && dumped=$own || dumped=_${expdir##*/}$own
data=data raw=$dumpdir/raw log=$expdir/log$run model=$expdir/model$run
text=$dumpdir/text$dumped tokens=$dumpdir/tokens$dumped aligned=$dumpdir/aligned$dumped
tokenizer=$expdir/tokenizer$own ar=$expdir/ar$own unpacked=$expdir/pretrained$own
$cache_features && cache=$dumpdir/features$dumped || cache=
sets=("$train_set")
[[ $valid_set == "$train_set" ]] || sets+=("$valid_set")
if [[ -e $raw/$train_set/wav.scp && ! -e $raw/$train_set/utt2num_frames && ! -e $raw/$train_set/.guard.json ]]; then
    # It is from tts.sh. It stands for data/, and stage 2 writes our tables beside it.
    data=$raw raw=$dumpdir/checked skip_stages+=" 1" forced_stages=2
fi

# What commands have in common.
bin=espnet_pgpt.bin
((ngpu)) && device=cuda gpu_cmd="$cuda_cmd --gpu 1" || device=cpu gpu_cmd=$train_cmd
decode_cmd+=" --gpu $((ngpu > 0))"
job=(--job JOB --nj "$nj")
both=(--data "$raw" --sets "${sets[@]}")
audio=(--input "training audio" "$raw/$train_set"/{utt2spk,utt2checksum}
    --input "validation audio" "$raw/$valid_set"/{utt2spk,utt2checksum})
transcripts=(--input "training transcripts" "$raw/$train_set/text"
    --input "validation transcripts" "$raw/$valid_set/text")
weights=(--input tokenizer "$tokenizer/latest.pth")
parts=(--tokenizer "$tokenizer/latest.pth" --ar "$ar/$ar_checkpoint") # what the model is made of

stage 0 Preflight
# shellcheck source=utils/pgpt_preflight.sh
. pgpt_preflight.sh

stage 1 "Prepare data"
if asked; then
    # Downloads run on this machine, as a cluster's nodes may have no network.
    [[ ! -x local/download.sh ]] || title=Download guard downloads --in_place --always \
        --run run.pl "$log/download.log" local/download.sh "$corpus" $local_data_opts
    find_corpus
    guard data --in_place --result "$train_set/wav.scp" --input scripts local/data.* \
        --watch "corpus files" "${corpus_files[@]}" --updates transcripts.txt \
        --run $train_cmd "$log/data.log" local/data.sh "$corpus" $local_data_opts
fi

stage 2 "Check the audio"
for set in $(printf '%s\n' "${sets[@]}" $test_sets | awk '!seen[$0]++'); do
    ! asked || [[ -e $data/$set/wav.scp ]] || fail "$data/$set/wav.scp does not exist. Is $set a set?"
    sorted=$raw/$set/sorted known=()
    [[ $set != "$valid_set" || $set == "$train_set" ]] || known=(--speakers "$raw/$train_set/utt2spk")
    guard "$raw/$set" --result meta.lst --lenient --ignore piped --value place "$(place_of "$raw")" \
        --input "$data/$set" "$data/$set"/{utt2spk,text,wav.scp,segments} \
        --input "known speakers" "${known[@]:1}" \
        --watch recordings "$data/$set/wav.scp" --updates "$raw/$set/wav.scp" \
        --run $train_cmd "$log/sort_$set.log" python -m $bin.sort_data \
        --data "$data" --sets $set --output "$sorted" --piped "$dumpdir/piped" \
        --run $train_cmd JOB=1:$nj "$log/check_$set.JOB.log" python -m $bin.check_audio "${job[@]}" \
        --data "$sorted" --sets $set --output "$raw" \
        --min_seconds $min_wav_duration --max_seconds $max_wav_duration \
        --run $train_cmd "$log/select_$set.log" python -m $bin.select_utterances \
        --data "$sorted" --sets $set --output "$raw" "${known[@]}"
done

stage 3 "Token list"
kept=()
if [[ $pretrained ]]; then # it brings its own features, token list, sizes and aligner
    [[ -e $pretrained ]] && named=() || named=(--value pack "$pretrained") # as it was first unpacked
    guard "$unpacked" --share "$expdir/pretrained*" --result aligner.npz "${named[@]}" \
        --run $train_cmd "$log/unpack.log" python -m $bin.unpack "$pretrained" "$unpacked"
    features_config=$unpacked/features.yaml kept=(--pretrained "$unpacked/text.yaml")
fi
guard "$text" --share "$dumpdir/text*" --result text.yaml --input transcripts "$raw/$train_set/text" \
    --run $train_cmd "$log/token_list.log" python -m $bin.build_token_list \
    "$raw/$train_set/text" "$text" --token_type $token_type --nbpe $nbpe "${kept[@]}"
table=$(token_list_of "$ar")
check_plans # that no trained model is in the way of a later stage

stage 4 "Cache features"
for set in ${cache:+"${sets[@]}"}; do
    guard "$cache/$set" --share "$dumpdir/features*/$set" --result mel.scp \
        --input audio "$raw/$set"/{utt2spk,utt2checksum} --input features "$features_config" \
        --run $gpu_cmd JOB=1:$nj "$log/features_$set.JOB.log" python -m $bin.dump_features "${job[@]}" \
        --data "$raw" --sets $set --output "$cache" --features_config "$features_config" --device $device \
        --run $train_cmd "$log/features_$set.log" python -m $bin.merge_shards \
        --data "$raw" --sets $set --output "$cache"
done

stage 5 "Train the tokenizer"
[[ $cache ]] && tables=(--cache "$cache") || tables=(--table "$raw/SET/wav.scp,speech,audio")
grades=("$data/$train_set/utt2grade" "$data/$valid_set/utt2grade")
[[ ! -e ${grades[0]} || ! -e ${grades[1]} ]] || tables+=(--table "$data/SET/utt2grade,grade,text_int")
train tokenizer "${audio[@]}" "${transcripts[@]}" --input grades "${grades[@]}" \
    --binding features "$features_config" \
    --run python -m $bin.train tokenizer --features "$features_config" \
    --text "$(token_list_of "$tokenizer")" --speakers "$(grep -cs '' "$raw/$train_set/spk2utt")" \
    --shape "$raw/SET/utt2num_frames" "${tables[@]}" --table "$raw/SET/text,text,text" \
    --table "$raw/SET/speaker_id,speaker_id,text_int" --table "$raw/SET/utt2spk,utt2spk,text"
tokenize=("${both[@]}" --checkpoint "$tokenizer/latest.pth" --cache "$cache" --device "$device")

stage 5 "Check the tokenizer" # unless its tokens stay as they were, or an AR has begun on them
if asked && $check_tokenizer && [[ ! $pretrained ]] && ! has_weights "$ar"; then
    guard "$expdir/check$own" --share "$expdir/check*" --result figures.yaml \
        "${weights[@]}" "${audio[@]}" "${transcripts[@]}" \
        --run $gpu_cmd "$log/check_tokenizer.log" python -m $bin.check_tokenizer "${tokenize[@]}" \
        --text "$table" --whisper "$whisper" --output "$expdir/check$own"
    pointer=$(setting ar model_conf.pointer true)
    python -m $bin.judge_tokenizer "$expdir/check$own" ${pointer:+--pointer}
fi

stage 6 "Train the vocoder"
vocoder=()
if [[ $vocoder_config ]]; then
    tables=(--shape "$raw/SET/utt2num_frames" --table "$raw/SET/wav.scp,speech,audio") source=()
    if [[ $(setting vocoder predicted_share) ]]; then
        mels=$dumpdir/mels$dumped source=("${weights[@]}") most=$(setting vocoder max_utterances)
        guard "$mels" --share "$dumpdir/mels*" --result "$valid_set/shape" "${weights[@]}" "${audio[@]}" \
            --input paths "$raw/$train_set/wav.scp" "$raw/$valid_set/wav.scp" \
            --run $gpu_cmd JOB=1:$nj "$log/mels.JOB.log" python -m $bin.dump_mels "${job[@]}" \
            "${tokenize[@]}" --output "$mels" ${most:+--max_utterances $most} \
            --run $train_cmd "$log/mels.log" python -m $bin.merge_shards "${both[@]}" --output "$mels"
        tables=(--shape "$mels/SET/shape" --table "$mels/SET/wav.scp,speech,audio"
            --table "$mels/SET/mel.scp,mel,kaldiio")
    fi
    train vocoder "${audio[@]}" "${source[@]}" --value "mel settings" "$(setting features mel)" \
        --run python -m $bin.train vocoder --features "$features_config" "${tables[@]}"
    vocoder=(--vocoder "$expdir/vocoder$own/$vocoder_checkpoint")
elif [[ $pretrained_vocoder ]]; then
    vocoder=(--vocoder_config "$pretrained_vocoder")
elif [[ $pretrained ]]; then
    for file in "$unpacked"/*vocoder.pth; do [[ ! -e $file ]] || vocoder=(--vocoder "$file"); done
fi
[[ ! $vocoder_checkpoint ]] || parts+=("${vocoder[@]}")

stage 7 "Dump tokens"
guard "$tokens" --share "$dumpdir/tokens*" --result "$valid_set/tokens.scp" "${weights[@]}" "${audio[@]}" \
    --run $gpu_cmd JOB=1:$nj "$log/tokens.JOB.log" python -m $bin.dump_tokens "${job[@]}" \
    "${tokenize[@]}" --output "$tokens" \
    --run $train_cmd "$log/tokens.log" python -m $bin.merge_shards "${both[@]}" --output "$tokens"

stage 8 "Align text and tokens"
align=("${both[@]}" --tokens "$tokens" --text "$table" --output "$aligned")
guard "$aligned" --share "$dumpdir/aligned*" --result "$valid_set/durations" \
    --input tokens "$tokens/tokens.yaml" "${audio[@]}" "${transcripts[@]}" \
    --run $train_cmd "$log/aligner.log" python -m $bin.train_aligner "${align[@]}" \
    ${pretrained:+--pretrained "$unpacked/aligner.npz"} \
    --run $train_cmd JOB=1:$nj "$log/align.JOB.log" python -m $bin.align "${job[@]}" "${align[@]}" \
    --run $train_cmd "$log/align.log" python -m $bin.merge_shards "${both[@]}" --output "$aligned"

stage 9 "Train the AR"
on_tokens=(--tokens "$tokens/tokens.yaml" --table "$tokens/SET/tokens.scp,tokens,kaldiio"
    --table "$raw/SET/utt2spk,utt2spk,text"
    --tokenizer "$tokenizer/latest.pth" --recordings "$raw/$valid_set/wav.scp") # for TensorBoard
train ar "${audio[@]}" "${transcripts[@]}" --value token_type "$token_kind" \
    --binding tokens "$tokens/tokens.yaml" --binding text "$table" \
    --run python -m $bin.train ar "${on_tokens[@]}" --text "$table" --shape "$aligned/SET/shape" \
    --table "$aligned/SET/text,text,text_int" --table "$aligned/SET/durations,durations,text_int"

stage 10 "Train the NAR"
if [[ $nar_config && (! $pretrained || -e $unpacked/nar.pth) ]]; then
    train nar "${audio[@]}" --binding tokens "$tokens/tokens.yaml" \
        --run python -m $bin.train nar "${on_tokens[@]}" --shape "$raw/SET/utt2num_frames"
    parts+=(--nar "$expdir/nar$own/$nar_checkpoint")
fi

stage 11 "Assemble the model"
[[ ! $builtin_voice ]] || parts+=(--voice "$builtin_voice" --voices "$raw/$train_set")
[[ ! $pretrained ]] || parts+=(--pretrained "$unpacked" --pretrained_share "$pretrained_share")
guard "$model" --result meta.yaml --lenient \
    --run $train_cmd "$log/assemble.log" python -m $bin.assemble "${parts[@]}" \
    --aligner "$aligned/aligner.npz" --inference_config "${inference_config:-$unpacked/decode.yaml}" \
    --inference_args="$inference_args" --dtype $pack_dtype --output "$model"

stage 11 Decode
$skip_eval && decoded_sets='' || decoded_sets=$test_sets
for set in $decoded_sets; do
    guard "$expdir/decode$run/$set" --result '*.wav' --input prompts "$raw/$set"/{meta.lst,utt2checksum} \
        --input "model files" "$model"/{config.yaml,model.pth,pgpt_files} \
        --run $decode_cmd JOB=1:$nj "$log/decode_$set.JOB.log" pgpt decode "$raw/$set/meta.lst" \
        --model "$model" --shard JOB $nj --device $device -o "$expdir/decode$run/$set"
done

stage 12 "Train the baseline" # on our phonemes, durations and speaker vectors
[[ $whisper ]] && asked && scored_sets=$test_sets || scored_sets=
trained=$expdir/baseline$own/latest.pth dump=$dumpdir/baseline$dumped
if [[ $scored_sets && $baseline_config && $token_type == phn ]]; then
    tables=(--table "$dump/SET/text,text,text" --table "$dump/SET/durations,durations,text_int")
    for name in speech pitch energy pgpt_speaker; do
        tables+=(--table "$dump/SET/$name.scp,${name/pgpt_speaker/spembs},kaldiio")
    done
    guard "$dump" --share "$dumpdir/baseline*" --result "$valid_set/shape" --ignore model \
        "${weights[@]}" "${audio[@]}" "${transcripts[@]}" \
        --run $train_cmd JOB=1:$nj "$log/baseline.JOB.log" python -m $bin.dump_baseline "${job[@]}" \
        "${both[@]}" --aligned "$aligned" --model "$model" --output "$dump" \
        --run $train_cmd "$log/baseline.log" python -m $bin.merge_shards "${both[@]}" --output "$dump" &&
        train baseline "${weights[@]}" "${audio[@]}" "${transcripts[@]}" --binding text "$table" \
            --run python -m $bin.train baseline --text "$table" --features "$features_config" \
            --shape "$dump/SET/shape" "${tables[@]}" &&
        baselines+=" $trained" || go_on_without "the baseline"
fi

stage 12 "Decode with a baseline"
for set in $scored_sets; do
    for baseline in $baselines; do
        name=${baseline//[^[:alnum:]_+-]/_} options=(${baselines_config:+--config "$baselines_config"})
        [[ $baseline != "$trained" ]] || name=baseline$own options=(--spembs "pgpt:$model")
        guard "$expdir/baselines/$set/$name" --share "$expdir/baselines/$set/*" --in_place \
            --result '*.wav' --ignore spembs --input prompts "$raw/$set"/{meta.lst,utt2checksum} \
            --run $decode_cmd JOB=1:$nj "$log/$name.$set.JOB.log" pgpt baseline "$raw/$set/meta.lst" \
            --model "$baseline" "${options[@]}" --shard JOB $nj --device $device \
            -o "$expdir/baselines/$set/$name" || go_on_without "$baseline"
    done
done

stage 12 Score # every experiment and baseline that has spoken the set as it now is
for set in $scored_sets; do
    systems=()
    while find_systems $set; do # again, if another run has added one meanwhile
        guard "$expdir/score/$set" --in_place --result RESULTS.md \
            --input prompts "$raw/$set"/{meta.lst,utt2checksum} --input "speech files" "${systems[@]#*=}" \
            --run $decode_cmd "$log/score_$set.log" pgpt score "$raw/$set/meta.lst" "${systems[@]}" \
            "${scorers[@]}" --device $device -o "$expdir/score/$set" \
            --run cat "$expdir/score/$set/RESULTS.md"
    done
done

stage 13 Pack
results=()
for set in $test_sets; do
    [[ ! $(current "$expdir/decode$run/$set") || ! $(current "$expdir/score/$set") ]] ||
        results+=("$expdir/score/$set/RESULTS.md")
done
guard "$expdir/pack$run" --result model.zip \
    --run $train_cmd "$log/pack.log" python -m $bin.pack "$model" "$expdir/pack$run/model.zip" \
    --train "$raw/$train_set" --credit="$corpus_credit" --license "$license" --pretrained "$pretrained" \
    --system "parallel_gpt$run" --results "${results[@]}"

stage 14 Upload # from this machine. The repository holds whichever experiment's pack went up last
upload=()
! $hf_public || upload+=(--public)
! $hf_voice || upload+=(--with-voice)
[[ ! $hf_repo ]] || guard "$expdir/upload" --in_place \
    --run pgpt upload "$expdir/pack$run/model.zip" "$hf_repo" "${upload[@]}"
