"""Audio, tables, lists and corpora."""
