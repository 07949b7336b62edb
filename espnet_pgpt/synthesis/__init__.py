"""Trained models as one pack, and speech from it."""
