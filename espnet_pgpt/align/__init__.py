"""Forced alignment of text and tokens."""
