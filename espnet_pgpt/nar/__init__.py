"""The Coupled NAR: top tokens to the remaining RVQ layers of both streams."""
