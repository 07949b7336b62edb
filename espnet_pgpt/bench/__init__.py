"""How fast synthesis is, through each interface and beside its peers."""

INTERFACES = "say stream command serve new_voice convert encode decode score".split()
PARTS = "parts", *INTERFACES
"""`parts` is one `say` in a new voice, model by model, and one `stream`."""
