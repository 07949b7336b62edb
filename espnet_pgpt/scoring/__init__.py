"""How intelligible, how similar and how clean synthesized speech is."""
