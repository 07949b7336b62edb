# The paper's figures, which stand beside ours in exp/score/<set>/RESULTS.md.
source: Xing et al., Parallel GPT, arXiv 2508.04141
systems:
  paper, dev: {wer: 21.1, utmos: 3.63, mos: 4.11, smos: 4.08}
  paper, test: {wer: 24.1, utmos: 3.64, mos: 4.08, smos: 3.92}
notes:
  - >-
    The paper too trains on LibriTTS' three training sets, and joins clean and other in dev and in
    test. Its sentences and prompts may not be ours. A model trained or tested on LibriTTS-R, whose
    audio is restored, does not compare.
  - >-
    UTMOS compares best, as a predictor needs no listeners. Ours is UTMOS22 strong. We have not
    confirmed that the paper used the same checkpoint.
  - >-
    WER compares only roughly. It depends on the recognizer and on text normalization, and we have
    not matched the paper's. The paper gives it as a fraction. The recordings' row shows what our
    recognizer gets wrong in real speech.
  - >-
    MOS and SMOS are listeners' ratings, and compare only within one listening test. Neither a
    predicted MOS nor the cosine similarity above stands in for them.
