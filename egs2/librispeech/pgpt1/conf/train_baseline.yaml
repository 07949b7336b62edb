# ESPnet's multi-speaker FastSpeech 2, sized to train as long as the AR and the NAR together.
# The recipe gives it our phonemes, alignments, speaker vectors and mel settings.
token_type: phn
tts: fastspeech2
tts_conf:
  adim: 160
  aheads: 1
  elayers: 3
  eunits: 320
  dlayers: 2
  dunits: 320
  positionwise_layer_type: linear
  postnet_layers: 0
  encoder_type: conformer
  decoder_type: conformer
  conformer_pos_enc_layer_type: scaled_abs_pos
  conformer_self_attn_layer_type: selfattn
  use_macaron_style_in_conformer: false
  conformer_enc_kernel_size: 5
  conformer_dec_kernel_size: 9
  duration_predictor_chans: 128
  pitch_predictor_chans: 128
  energy_predictor_chans: 128
  pitch_embed_kernel_size: 1
  energy_embed_kernel_size: 1
  stop_gradient_from_pitch_predictor: true
  use_masking: true
  # A run this short does not overfit, and dropout is slow on a CPU.
  transformer_enc_dropout_rate: 0.0
  transformer_enc_positional_dropout_rate: 0.0
  transformer_enc_attn_dropout_rate: 0.0
  transformer_dec_dropout_rate: 0.0
  transformer_dec_positional_dropout_rate: 0.0
  transformer_dec_attn_dropout_rate: 0.0
  pitch_embed_dropout: 0.0
  energy_embed_dropout: 0.0
  pitch_predictor_dropout: 0.1
  energy_predictor_dropout: 0.1

batch_type: length
batch_bins: 1000
num_workers: 0
num_iters_per_epoch: 350
max_epoch: 12
num_att_plot: 0
use_matplotlib: false
best_model_criterion: [[valid, loss, min]]
keep_nbest_models: 1
optim: scaledadam
optim_conf: {lr: 0.04}
scheduler: piecewiselinearwarmuplr
scheduler_conf:
  warmup_steps_list: [0, 40, 1500, 4201]
  warmup_lr_list: [0.005, 0.035, 0.016, 0.0002]
