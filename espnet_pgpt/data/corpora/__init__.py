"""One module a corpus layout, each ending in Kaldi data directories."""
