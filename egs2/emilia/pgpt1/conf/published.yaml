# The paper's Mandarin figures, which stand beside ours in exp/score/<set>/RESULTS.md.
source: Xing et al., Parallel GPT, arXiv 2508.04141
systems:
  paper, Mandarin dev: {cer: 18.5, mos: 4.23}
  paper, Mandarin test: {cer: 19.3, mos: 4.19}
notes:
  - >-
    The paper trains and tests on a Mandarin corpus that was not released, so these compare only
    roughly. The recordings' row shows what our recognizer gets wrong in real speech.
  - >-
    The paper calls its error rate WER, and gives it as a fraction. We take it to count characters,
    as is usual in Mandarin, and have not matched its recognizer.
  - MOS is listeners' ratings, and compares only within one listening test.
