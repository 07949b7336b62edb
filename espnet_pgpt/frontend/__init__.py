"""Frozen models and fixed transforms that turn a waveform into features."""
