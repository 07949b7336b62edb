"""The entry points of the recipes' stages."""
