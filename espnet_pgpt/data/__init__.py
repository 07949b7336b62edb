"""Audio, corpora, lists and the files that stages hand to each other."""
