# For each of --baselines: options of Text2Speech.from_pretrained, and any `spembs` or `stock_g2p`.
# Without a vocoder, a model that makes mel spectrograms is heard through Griffin-Lim.
kan-bayashi/libritts_xvector_conformer_fastspeech2: {vocoder_tag: parallel_wavegan/libritts_hifigan.v1}
kan-bayashi/libritts_xvector_transformer: {vocoder_tag: parallel_wavegan/libritts_hifigan.v1}
