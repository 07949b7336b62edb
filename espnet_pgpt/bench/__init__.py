"""How fast synthesis is, through each interface and beside its peers."""
