"""How fast synthesis is, beside its peers and the hardware's limit."""
